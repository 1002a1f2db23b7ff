"""Models that have picked their detections themselves, as YOLOv10 and YOLO26 do. No NMS follows."""

from collections.abc import Sequence

from ....board.base.json_types import Json
from ....board.tasks.boxes.stored import layout_of
from ...raw import RawModel
from ..stated import preset
from . import yolov8


def fit(raw: RawModel) -> Json | None:
    head = yolov8.fit(raw)
    return head if head and not layout_of(head).nms else None


def fit_lists(raw: RawModel, names: Sequence[str]) -> Json | None:
    """`names` are those of the boxes, the scores, the classes and, if there is one, the count."""
    outputs = [output for name in names if (output := raw.named(name))]
    count = outputs[0].shape[:1] if outputs else ()
    if [output.shape for output in outputs] != [(*count, 4), count, count, (1,)][: len(names)]:
        return None
    return preset(
        raw,
        boxes={"output": names[0], "form": "corners", "transposed": False},
        scores={"output": names[1]},
        class_ids={"output": names[2]},
        count=names[3] if names[3:] else None,
        nms=False,
    )


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and raw.outputs[0].shape[:1] >= (100,)


def pictures(head: Json) -> Json:
    return yolov8.pictures(head)
