"""Detectors, with masks and keypoints."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from verdict_floats import float_model
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of, random_region
from workbench import RECIPES

from trtbuild.board.tasks.boxes.decoding import DEFAULTS

CONFIDENT = 0.5
TRIES = 12  # of each kind of slice
OF_OBJECTS = ("boxes", "scores", "classes", "masks", "keypoints")


def on_coco(places: Places, limit: int | None = None, **recipe: object) -> Trained:
    common = {"labels": str(RECIPES / "coco-labels.txt"), "checks": {"samples": str(places.data / "images")}}
    return Trained(common | recipe, places.data / "coco/data.yaml", limit)


def yolox(places: Places) -> Trained:
    return on_coco(places, source={"kind": "onnx", "model": str(places.data / "onnx/yolox-nano.onnx")}, head="yolox")


def yolo_fastest(places: Places) -> Trained:
    stem = places.data / "darknet/yolo-fastest-1.1"
    return on_coco(places, source={"kind": "darknet", "cfg": f"{stem}.cfg", "weights": f"{stem}.weights"})


def detr(places: Places) -> Trained:
    source = {"kind": "pytorch", "model": "hf://facebook/detr-resnet-50", "inputs": {"pixel_values": [1, 3, 384, 512]}}
    return on_coco(places, 24, source=source, head="detr")


def yolov8_seg(places: Places) -> Trained:
    model = float_model(places.ultralytics / "segmentation/yolov8n_256_quant_pc_ii_seg_coco-st.tflite", places.work)
    return on_coco(places, source={"kind": "onnx", "model": model}, head={"name": "yolov8-seg", "normalized": True})


def pose(file: str) -> Callable[[Places], Trained]:
    def trained(places: Places) -> Trained:
        source = {
            "kind": "onnx",
            "model": float_model(places.ultralytics / "pose_estimation" / Path(file), places.work),
        }
        head = {"name": "yolov8-pose", "normalized": True}
        samples = {"samples": str(places.data / "coco/images/val")}
        return Trained({"source": source, "head": head, "labels": ["person"], "checks": samples})

    return trained


def only(results: Results, kept: np.ndarray) -> Results:
    kept = kept & (np.arange(len(kept)) < results["num_detections"][0, 0])
    order = np.argsort(~kept, kind="stable")
    rows = {name: results[name][:, order] for name in OF_OBJECTS if name in results}
    return {**results, **rows, "num_detections": np.int32([[kept.sum()]])}


def people_lost(results: Results, model: Model) -> Results:
    return only(results, results["classes"][0] != [label.lower() for label in model["labels"]].index("person"))


def scaled_scores(factor: float) -> Callable[[Results, Model], Results]:
    def change(results: Results, _: Model) -> Results:
        scores = results["scores"] * np.float32(factor)
        return only({**results, "scores": scores}, scores[0] > DEFAULTS["score"])

    return change


def shifted_boxes(pixels: float) -> Callable[[Results, Model], Results]:
    return lambda results, _: {**results, "boxes": results["boxes"] + np.float32(pixels)}


class Found(NamedTuple):
    sample: int
    row: int
    category: int
    size: float
    centre: np.ndarray  # from 0 to 1


def confident_objects(reference: list[Results], model: Model) -> list[Found]:
    found = []
    for sample, results in enumerate(reference):
        for row in np.flatnonzero(results["scores"][0] >= CONFIDENT):
            low, high = results["boxes"][0, row].reshape(2, 2)
            centre = (low + high) / 2 / model["head"]["input"]
            found.append(Found(sample, row, results["classes"][0, row], (high - low).prod() ** 0.5, centre))
    return found


def slices_of(objects: list[Found], random: np.random.Generator) -> Iterator[tuple[str, list[Found]]]:
    """Their bounds are random, so they are not those that the check cuts at."""
    by_size = sorted(objects, key=lambda each: each.size)
    for category in sorted({each.category for each in objects}):
        yield "class", [each for each in objects if each.category == category]
    for _ in range(TRIES):
        yield "size", by_size[: random.integers(10, 30)]
    for _ in range(3 * TRIES):
        low, high = random_region(random)
        yield "region", [each for each in objects if (low <= each.centre).all() and (each.centre < high).all()]


def spoilt(results: Results, rows: list[int], part: str) -> Results:
    if part == "objects":
        return only(results, ~np.isin(np.arange(results["scores"].shape[1]), rows))
    values = results[part].copy()
    values[0, rows] *= -1
    return {**results, part: values}


def local_damage(reference: list[Results], model: Model, random: np.random.Generator) -> Iterator[Damage]:
    objects = confident_objects(reference, model)
    parts = ["objects", *(name for name in ("masks", "keypoints") if name in reference[0])]
    for kind, members in slices_of(objects, random):
        if len(members) >= 10:
            taken = half_of(members, random)
            part = random.choice(parts)
            rows = [[each.row for each in taken if each.sample == sample] for sample in range(len(reference))]
            yield Damage(kind, [spoilt(*pair, part) for pair in zip(reference, rows, strict=True)])
    for point in range(reference[0]["keypoints"].shape[2] if "keypoints" in parts else 0):
        members = [each for each in objects if reference[each.sample]["keypoints"][0, each.row, point, 2] >= CONFIDENT]
        damaged = [{**results, "keypoints": results["keypoints"].copy()} for results in reference]
        for each in half_of(members[:12], random):
            damaged[each.sample]["keypoints"][0, each.row, point, :2] += each.size / 4
        if len(members) >= 12:
            yield Damage("keypoint", damaged[: members[11].sample + 1])


TASK = Task(
    fitted={"yolox-nano": yolox, "yolo26n-pose": pose("yolo26/yolo26_pose_256_qdq_int8.onnx")},
    held_out={
        "yolo-fastest": yolo_fastest,
        "yolov8n-seg": yolov8_seg,
        "yolov8n-pose": pose("yolov8n_256_quant_pc_uf_pose_coco-st.tflite"),
        "detr": detr,
    },
    local_damage=local_damage,
    changes={
        "people lost": people_lost,
        "scores times 0.99": scaled_scores(0.99),
        "scores times 0.8": scaled_scores(0.8),
        "scores halved": scaled_scores(0.5),
        **{f"boxes shifted {pixels} px": shifted_boxes(pixels) for pixels in (0.2, 1, 2, 4)},
    },
    never_right=("people lost", "scores times 0.8", "scores halved"),
    decoding={"detect": DEFAULTS},
)
