"""The PointPillars head of the network that lidar_accuracy.py trains on made-up scenes."""

import math
from collections.abc import Callable, Iterator

import lidar_accuracy
import numpy as np
from lidar_scenes import LABELS
from verdict_graphs import OF_GRAPH
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of

from trtbuild.board.tasks.boxes3d.decoding import defaults
from trtbuild.board.tasks.boxes3d.layouts import ANCHORS

CONFIDENT = 0.55
FEWEST = 10
ROWS = ("boxes_3d", "scores", "classes", "velocities")
Change = Callable[[Results, Model], Results]


def trained(head: str) -> Callable[[Places], Trained]:
    def make(places: Places) -> Trained:
        folder = places.work / "lidar"
        if not (folder / "labelled").exists():
            folder.mkdir(exist_ok=True)
            lidar_accuracy.train(folder)
        files, labels = lidar_accuracy.MODELS[head]
        paths = {role: str(folder / name) for role, name in zip(("model", "encoder"), files, strict=False)}
        recipe = {
            "source": {"kind": "onnx", **paths},
            "lidar": lidar_accuracy.LIDAR,
            "head": head,
            "labels": LABELS,
            "detect3d": False,
            "checks": {"samples": str(folder / "calibration/velodyne")},
        }
        return Trained(recipe, folder / labels, graphs=tuple(name for name in OF_GRAPH if name != "swapped channels"))

    return make


def without(results: Results, is_lost: np.ndarray) -> Results:
    """`is_lost` has a Boolean for each row."""
    is_lost = is_lost | (np.arange(len(is_lost)) >= results["num_detections"][0, 0])
    order = np.argsort(is_lost, kind="stable")
    moved = {name: results[name][:, order] for name in ROWS if name in results}
    return results | moved | {"num_detections": np.int32([[(~is_lost).sum()]])}


def distances(results: Results) -> np.ndarray:
    return np.hypot(*results["boxes_3d"][0, :, :2].T)


def bearings(results: Results) -> np.ndarray:
    return np.degrees(np.arctan2(results["boxes_3d"][0, :, 1], results["boxes_3d"][0, :, 0]))


def moved(column: int, amount: float) -> Change:
    return lambda results, _: results | {"boxes_3d": results["boxes_3d"] + np.float32(np.arange(7) == column) * amount}


def scaled_scores(factor: float) -> Change:
    def change(results: Results, model: Model) -> Results:
        scores = results["scores"] * factor
        return without(results | {"scores": scores}, scores[0] <= model["detect3d"]["score"])

    return change


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    slices = [("class", lambda x, n=n: x["classes"][0] == n) for n in range(len(LABELS))]
    slices += [("distance", lambda x, n=n: distances(x) // 10 == n) for n in range(5)]
    slices += [("sector", lambda x, n=n: bearings(x) // 15 == n) for n in range(-3, 3)]
    for kind, holds in slices:
        rows = [np.flatnonzero(holds(each) & (each["scores"][0] >= CONFIDENT)) for each in reference]
        members = [(sample, row) for sample, own in enumerate(rows) for row in own]
        if len(members) >= FEWEST:
            is_lost = np.zeros((len(reference), reference[0]["scores"].shape[1]), bool)
            is_lost[tuple(np.transpose(half_of(members, random)))] = True
            yield Damage(kind, [without(*pair) for pair in zip(reference, is_lost, strict=True)])


TASK = Task(
    fitted={"pointpillars": trained("pointpillars")},
    held_out={},
    local_damage=local_damage,
    changes={
        "pedestrians lost": lambda results, _: without(results, results["classes"][0] == 1),
        "blind beyond 35 m": lambda results, _: without(results, distances(results) > 35),
        "headings reversed": moved(6, math.pi),
        **{f"boxes shifted {metres} m": moved(0, metres) for metres in (0.01, 0.1, 0.3)},
        "boxes lifted 0.3 m": moved(2, 0.3),
        **{f"scores times {factor}": scaled_scores(factor) for factor in (0.99, 0.5)},
    },
    # Neither metric sees a heading or a scale of the scores, and nuScenes' sees no height and no shift under 0.5 m.
    never_right=(
        "pedestrians lost",
        "blind beyond 35 m",
        "headings reversed",
        "boxes lifted 0.3 m",
        "boxes shifted 0.1 m",
        "scores times 0.5",
    ),
    decoding={"detect3d": defaults({"layout": ANCHORS})},
)
