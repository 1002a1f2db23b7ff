"""Top-down keypoints. The few labelled people are each cut out several times, with a box that is a little off."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of, random_region

from trtbuild.board.tasks.keypoints.decoding import KEYPOINTS

SIMPLE_POSE = {
    "url": "https://raw.githubusercontent.com/dog-qiuqiu/Ultralight-SimplePose/"
    "40f9b5d13ef53851d2c2747e2ad884cfb1476291/model/deploy.onnx",
    "sha256": "401b3204f5998970c17678f8acc53d798ec79ce5c7b02167067c5b71c954a786",
}
COPIES = 10
TRIES = 12
MOVE = 40  # pixels of the input


def write_people(source: Path, folder: Path) -> None:
    content = json.loads((source / "test_coco.json").read_text())
    random = np.random.default_rng(0)
    folder.mkdir()
    images = []
    annotations = []
    for copy in range(COPIES):
        for image in content["images"]:
            name = f"{copy}-{image['file_name']}"
            (folder / name).symlink_to(source / image["file_name"])
            images.append({"id": name, "file_name": name})
            for label in (each for each in content["annotations"] if each["image_id"] == image["id"]):
                box = label["bbox"] + np.tile(label["bbox"][2:], 2) * random.normal(0, 0.05, 4)
                annotations.append({**label, "image_id": name, "bbox": box.tolist()})
    (folder / "labels.json").write_text(json.dumps({**content, "images": images, "annotations": annotations}))


def simple_pose(places: Places) -> Trained:
    folder = places.work / "poses"
    source = places.data / "tasks/keypoints"
    if not folder.exists():
        write_people(source, folder)
    recipe = {"source": {"kind": "onnx", "model": SIMPLE_POSE}, "head": "heatmaps", "keypoints": False}
    return Trained({**recipe, "checks": {"samples": str(source)}}, folder)


def changed(factor: float = 1, shift: float = 0) -> Callable[[Results, Model], Results]:
    """Of the scores, and to the right."""
    return lambda results, _: {KEYPOINTS: results[KEYPOINTS] * np.float32([1, 1, factor]) + np.float32([shift, 0, 0])}


def wrists_swapped(results: Results, _: Model) -> Results:
    return {KEYPOINTS: results[KEYPOINTS][:, [*range(9), 10, 9, *range(11, 17)]]}


def local_damage(reference: list[Results], model: Model, random: np.random.Generator) -> Iterator[Damage]:
    points = np.concatenate([each[KEYPOINTS] for each in reference])
    places = points[..., :2] / model["head"]["input"]
    numbers = np.arange(points.shape[1])
    parts = [("keypoint", numbers == number) for number in random.permutation(numbers)[:TRIES]]
    for low, high in (random_region(random) for _ in range(TRIES)):
        parts.append(("region", ((low <= places) & (places < high)).all(2)))
    for kind, part in parts:
        members = np.argwhere((points[..., 2] >= 0.5) & part).tolist()
        if len(members) >= 10:
            damaged = points.copy()
            damaged[(*np.transpose(half_of(members, random)), 0)] += MOVE
            yield Damage(kind, [{KEYPOINTS: row[None]} for row in damaged])


TASK = Task(
    fitted={"simple-pose": simple_pose},
    held_out={},
    local_damage=local_damage,
    changes={
        **{f"shifted {pixels} px": changed(shift=pixels) for pixels in (0.2, 4, 8)},
        **{f"scores times {factor}": changed(factor) for factor in (0.99, 0.5)},
        "wrists swapped": wrists_swapped,
    },
    never_right=("scores times 0.5", "wrists swapped"),
    decoding={"keypoints": {"in_engine": True}},
)
