"""Darknet's [yolo] and [region] layers: a grid of boxes for each anchor. The cfg says how to read them."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....board.tasks.boxes.layouts import LARGEST_SIZE_LOGIT, cells_of
from ....graph.ops import Ops
from ....passes.table import Table
from ...raw import Misfit, RawModel
from ..grids import boxes_head
from ..proposals import Proposals


def fit(raw: RawModel) -> Json | None:
    if not (levels := raw.options.get("levels")):
        return None
    outputs = [output for level in levels if (output := raw.named(level["name"])) and output.shape[1:]]
    if [output.shape[0] for output in outputs] != [len(each["anchors"]) * (5 + each["classes"]) for each in levels]:
        raise Misfit("decodes the model's own outputs and fixes their names; remove `outputs` and `layout`")
    return boxes_head("anchored", outputs, levels[0]["classes"], levels=levels, each_class=True)


def resembles(_raw: RawModel) -> bool:
    return False  # no shape tells the anchors


def pictures(_head: Json) -> Json:
    return {}


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    """Also for outputs of shape (N, anchors, rows, columns, 5 + classes)."""
    levels = zip(tensors, head["shapes"], head["levels"], strict=True)
    boxes, scores, counts = zip(*(_decode_level(ops, *level, head["input"]) for level in levels), strict=True)
    return Proposals(
        Table(ops("Concat", *boxes, axis=1), sum(counts), 4),
        False,
        Table(ops("Concat", *scores, axis=1), sum(counts), head["classes"]),
    )


def _decode_level(
    ops: Ops, x: gs.Variable, shape: list[int], level: Json, canvas: list[int]
) -> tuple[gs.Variable, gs.Variable, int]:
    rows, columns = shape[1:3]
    count = len(level["anchors"])
    fields = 5 + level["classes"]
    spread = level["scale_x_y"]
    if len(shape) == 3:
        x = ops("Transpose", ops.reshape(x, count, fields, rows * columns), perm=[0, 1, 3, 2])
    x = ops.reshape(ops("Sigmoid", x) if level.get("logits") else x, count * rows * columns, fields)
    offset, size, objectness, classes = (ops.slice(x, 2, *span) for span in ((0, 2), (2, 4), (4, 5), (5, fields)))
    if level["new_coords"]:
        size = ops("Mul", ops("Mul", size, size), 4.0)
    else:
        offset = ops("Sigmoid", offset)
        objectness = ops("Sigmoid", objectness)
        size = ops("Exp", ops("Min", size, LARGEST_SIZE_LOGIT))
        classes = ops("Softmax", classes, axis=2) if level["softmax"] else ops("Sigmoid", classes)

    cell = np.divide(canvas, [columns, rows])
    origins = np.tile((cells_of(columns, rows) - (spread - 1) / 2) * cell, (1, count, 1))
    centre = ops("Add", ops("Mul", offset, (spread * cell).reshape(1, 1, 2)), origins)
    size = ops("Mul", size, np.repeat(level["anchors"], rows * columns, axis=0)[None])
    return ops("Concat", centre, size, axis=2), ops("Mul", objectness, classes), count * rows * columns
