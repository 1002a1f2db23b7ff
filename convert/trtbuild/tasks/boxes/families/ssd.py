"""SSD as pytorch-ssd and Jetson's tutorials export it: corners from 0 to 1, and a softmax whose first class is none."""

from ....board.base.json_types import Json
from ...raw import RawModel
from ..stated import preset
from .yolo_nas import boxes_and_scores


def fit(raw: RawModel) -> Json | None:
    if not (pair := boxes_and_scores(raw)):
        return None
    boxes, scores = pair
    return preset(
        raw,
        boxes={"output": boxes.name, "form": "corners", "normalized": raw.options.get("normalized", True)},
        scores={"output": scores.name, "background": "first"},
        each_class=True,
    )


def resembles(_raw: RawModel) -> bool:
    return False  # only the values tell it from other pairs


def pictures(_head: Json) -> Json:
    return {"resize": "stretch", "scale": 1.0, "mean": [127.0], "std": [128.0]}
