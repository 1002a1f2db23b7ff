"""YOLOX: as YOLOv5's rows, but one for each cell, and with boxes that its export usually leaves undecoded."""

from collections.abc import Sequence
from dataclasses import replace

import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....board.tasks.boxes.layouts import LARGEST_SIZE_LOGIT, grids_of
from ....graph.ops import Ops
from ...raw import RawModel
from ..grids import boxes_head, strides_of
from ..proposals import Proposals
from . import yolov5


def fit(raw: RawModel) -> Json | None:
    for rows in raw.floats(2):
        if rows.shape[1] > 5 and (strides := strides_of(raw, rows.shape[0])):
            is_decoded = "Exp" in raw.last_operators(rows.name)  # exported with --decode_in_inference
            return boxes_head("objectness", [rows], rows.shape[1] - 5, strides=None if is_decoded else strides)
    return None


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and raw.outputs[0].name != "output0"  # which is Ultralytics' name


def pictures(_head: Json) -> Json:
    return {"resize": "corner", "fill": 114, "channels": "bgr", "scale": 1.0}


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    found = yolov5.decode(ops, tensors, head)
    if not head["strides"]:
        return found
    grids = grids_of(head)[None]
    centre = ops("Add", found.boxes.fields(ops, 0, 2).tensor, grids[..., :2])
    size = ops("Exp", ops("Min", found.boxes.fields(ops, 2).tensor, LARGEST_SIZE_LOGIT))
    boxes = ops("Mul", ops("Concat", centre, size, axis=2), grids[..., 2:])
    return replace(found, boxes=replace(found.boxes, tensor=boxes))
