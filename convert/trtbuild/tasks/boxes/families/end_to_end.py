"""Models that have picked their detections themselves, as YOLOv10 and YOLO26 do. No NMS follows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....graph.ops import Ops
from ....passes.nms import above
from ....passes.table import Table
from ...raw import RawModel
from ..grids import boxes_head
from ..proposals import Proposals
from . import yolov8


def fit(raw: RawModel) -> Json | None:
    head = yolov8.fit(raw)
    return head if head and not head["nms"] else None


def fit_lists(raw: RawModel, names: Sequence[str], **more: Any) -> Json | None:
    """`names` are those of the boxes, the scores, the classes and, if there is one, the count."""
    outputs = [output for name in names if (output := raw.named(name))]
    count = outputs[0].shape[:1] if outputs else ()
    if [output.shape for output in outputs] != [(*count, 4), count, count, (1,)][: len(names)]:
        return None
    return boxes_head("lists", outputs, raw.classes, nms=None, **more)


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and raw.outputs[0].shape[:1] >= (100,)


def pictures(head: Json) -> Json:
    return yolov8.pictures(head)


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    if head["layout"] != "lists":
        return yolov8.decode(ops, tensors, head)
    (boxes, scores, labels, *used) = tensors
    count = head["shapes"][0][0]
    if used:
        scores = ops("Mul", scores, above(ops, used[0], ops.constant(np.arange(count)[None])))
    columns = (Table(ops.reshape(x, count, 1), count, 1) for x in (scores, labels))
    return Proposals(Table(boxes, count, 4), True, *columns)
