"""DeepStream-Yolo's exports of any YOLO: every box with its best score and that class, before NMS."""

from ....board.base.json_types import Json
from ...raw import RawModel
from ..grids import the_one
from ..stated import preset


def fit(raw: RawModel) -> Json | None:
    boxes, scores, classes = map(raw.named, ("boxes", "scores", "classes"))
    if boxes and scores and classes and boxes.shape[1:] == (4,):  # its earlier scripts
        return preset(
            raw,
            boxes={"output": "boxes", "form": "centres"},
            scores={"output": "scores"},
            class_ids={"output": "classes"},
        )
    if not (rows := the_one(raw, [output for output in raw.floats(2) if output.shape[1] == 6])):
        return None
    return preset(raw, boxes={"output": rows.name, "form": "corners", "transposed": False}, scores={}, class_ids={})


def resembles(_raw: RawModel) -> bool:
    return False  # a YOLO with one class has the same shape


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 0}
