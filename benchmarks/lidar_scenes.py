"""Made-up street scenes as a spinning lidar sees them, with labels in KITTI's and nuScenes' formats."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trtbuild.board.tasks.boxes3d.geometry import ious
from trtbuild.tasks.boxes3d.kitti_labels import Camera

LABELS = ["Car", "Pedestrian", "Cyclist"]
SIZES = np.array([[3.9, 1.6, 1.56], [0.8, 0.6, 1.73], [1.76, 0.6, 1.73]])
SPEEDS = [8.0, 1.4, 4.0]  # each moves straight ahead
GROUND = -1.73
TO_CAMERA = np.array([[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27]], float)
PROJECTION = np.array([[720, 0, 610, 0], [0, 720, 175, 0], [0, 0, 1, 0]], float)
FEWEST_POINTS = 5  # on an object that is labelled


class Sensor(NamedTuple):
    beams: int = 32
    steps: int = 400  # along the horizon
    degrees: float = 90  # of the horizon, around x
    reach: float = 44  # in metres, of the objects


class Scene(NamedTuple):
    cloud: np.ndarray  # x, y, z, intensity
    boxes: np.ndarray
    classes: np.ndarray

    @property
    def velocities(self) -> np.ndarray:
        headings = np.stack([np.cos(self.boxes[:, 6]), np.sin(self.boxes[:, 6])], axis=1)
        return headings * np.take(SPEEDS, self.classes)[:, None]


def make_scene(seed: int, sensor: Sensor = Sensor()) -> Scene:  # noqa: B008
    random = np.random.default_rng(seed)
    classes = random.choice(4, 22, p=[0.4, 0.22, 0.18, 0.2])  # the last is a pole or a bush, which has no label
    sizes = np.where(
        classes[:, None] < 3, SIZES[classes % 3], random.choice([0.25, 2.5], (22, 1)) * [1, 1, 0] + [0, 0, 2.6]
    )
    sizes = sizes * random.uniform(0.92, 1.08, sizes.shape)
    distances = random.uniform(6, sensor.reach, len(classes))
    bearings = random.uniform(-0.62, 0.62, len(classes))
    centres = np.stack([distances * np.cos(bearings), distances * np.sin(bearings), GROUND + sizes[:, 2] / 2], axis=1)
    yaws = random.choice([0, math.pi], len(classes)) + random.normal(0, 0.4, len(classes))
    boxes = np.column_stack([centres, sizes, yaws])
    with_room = boxes + np.array([0, 0, 0, 1, 1, 0, 0])
    is_free = ~np.tril(ious(with_room, with_room)[0] > 1e-6, -1).any(axis=1)
    boxes = boxes[is_free]
    classes = classes[is_free]

    cloud, owners = _scan(boxes, classes, sensor, random)
    is_labelled = (classes < 3) & (np.bincount(owners + 1, minlength=len(boxes) + 1)[1:] >= FEWEST_POINTS)
    return Scene(cloud, boxes[is_labelled], classes[is_labelled])


def _scan(
    boxes: np.ndarray, classes: np.ndarray, sensor: Sensor, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The points, and the box that each one lies on, or -1. A ray that meets nothing else ends on a far wall."""
    half = math.radians(sensor.degrees) / 2
    bearing, pitch = np.meshgrid(
        np.linspace(-half, half, sensor.steps), np.radians(np.linspace(-14, 0.8, sensor.beams))
    )
    rays = np.stack([np.cos(bearing) * np.cos(pitch), np.sin(bearing) * np.cos(pitch), np.sin(pitch)], -1).reshape(
        -1, 3
    )
    lengths = np.minimum(GROUND / np.minimum(rays[:, 2], -1e-6), sensor.reach + 8)
    owners = np.full(len(rays), -1)
    for index, (box, category) in enumerate(zip(boxes, classes, strict=True)):
        cos = math.cos(box[6])
        sin = math.sin(box[6])
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        low = -box[3:6] / 2
        high = box[3:6] / 2
        # All but a pedestrian are lower in front, which shows the way that they face.
        parts = [(low, high)] if category % 2 else [(low, high * [1, 1, 0.1]), (low, high * [0.3, 1, 1])]
        for corners in parts:
            meets = (np.array(corners)[:, None] + box[:3] @ turn) / (rays @ turn + 1e-12)
            enters = meets.min(axis=0).max(axis=1)
            is_hit = (enters > 0) & (enters < meets.max(axis=0).min(axis=1)) & (enters < lengths)
            lengths[is_hit] = enters[is_hit]
            owners[is_hit] = index
    points = rays * (lengths + random.normal(0, 0.02, len(rays)))[:, None]
    intensities = random.uniform(0.1, 0.8, len(boxes) + 1)[owners] + random.normal(0, 0.05, len(rays))
    return np.column_stack([points, intensities.clip(0, 1)]).astype(np.float32), owners


def write_data(folder: Path, scenes: list[Scene]) -> None:
    """KITTI's three folders, and `nuscenes.json` for the same clouds."""
    camera = Camera(TO_CAMERA, PROJECTION, (1242, 375))
    matrices = {"P2": PROJECTION, "R0_rect": np.eye(3), "Tr_velo_to_cam": TO_CAMERA}
    calibration = "".join(f"{name}: {' '.join(map(str, x.ravel()))}\n" for name, x in matrices.items())
    for part in ("velodyne", "label_2", "calib"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    results = {}
    for number, scene in enumerate(scenes):
        name = f"{number:06}"
        scene.cloud.tofile(folder / f"velodyne/{name}.bin")
        (folder / f"calib/{name}.txt").write_text(calibration)
        lines = []
        results[name] = []
        for box, category, velocity in zip(scene.boxes.tolist(), scene.classes, scene.velocities.tolist(), strict=True):
            if seen := camera.seen(box):
                numbers = [0, 0, 0, *seen.box, *seen.dimensions, *seen.location, seen.rotation_y]
                lines.append(" ".join([LABELS[category], *(f"{value:g}" for value in numbers)]) + "\n")
            results[name].append(
                {
                    "translation": box[:3],
                    "size": [box[4], box[3], box[5]],
                    "rotation": [math.cos(box[6] / 2), 0, 0, math.sin(box[6] / 2)],
                    "velocity": velocity,
                    "detection_name": LABELS[category],
                }
            )
        (folder / f"label_2/{name}.txt").write_text("".join(lines))
    (folder / "nuscenes.json").write_text(json.dumps({"results": results}))
