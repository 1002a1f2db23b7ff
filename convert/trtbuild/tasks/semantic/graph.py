"""Replaces a semantic head's outputs with class masks."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.base.placement import Placement, cut_at, seen_span, stretched
from ...board.tasks.maps import nearest_cells
from ...board.tasks.semantic.decoding import enlarges_scores
from ...graph.ops import Ops
from ...passes.nms import above
from ..graph import batch_of, take_outputs
from .family import cells_of


def add_class_masks(graph: gs.Graph, head: Json, dtype: str) -> None:
    """Each mask takes its output's name and place."""
    ops = Ops(graph, "segment")
    batch = batch_of(graph, head)
    order = [tensor.name for tensor in graph.outputs]
    placement = head["placement"]
    unseen = 255 if dtype == "uint8" else -1
    for index, tensor in enumerate(take_outputs(ops, head, head["outputs"])):
        mask = ops.cast(_class_mask(ops, tensor, index, head, placement, unseen), dtype)
        mask.name = head["outputs"][index]
        mask.shape = [batch, *placement["size"][::-1]]
        graph.outputs[order.index(mask.name)] = mask
    graph.cleanup()


def _class_mask(ops: Ops, x: gs.Variable, index: int, head: Json, placement: Placement, unseen: int) -> gs.Variable:
    """(N, H, W) in FP32, for the head's output at `index`. The board's `decode_classes` is its twin."""
    form = head["forms"][index]
    canvas = head["input"]
    cells = cells_of(head["shapes"][index], form)
    if form["holds"] == "classes":
        mask = _nearest(ops, ops.reshape(x, *cells[::-1]), cells, placement, canvas)
    else:
        x = ops("Transpose", x, perm=[0, 3, 1, 2]) if form["channels_last"] else x
        if enlarges_scores(1 if "threshold" in form else form["classes"], placement):
            mask = _best_class(ops, x, form, cells, placement, canvas)
        else:
            mask = _best_class(ops, x, form, cells, stretched(canvas, canvas), canvas)
            mask = _nearest(ops, mask, canvas, placement, canvas)
    (left, right), (top, bottom) = (seen_span(placement, canvas, axis) for axis in (0, 1))
    margins = (0, top, left, 0, placement["size"][1] - bottom, placement["size"][0] - right)
    return ops("Pad", mask, ops.integers(*margins), float(unseen)) if any(margins) else mask


def _best_class(
    ops: Ops, x: gs.Variable, form: Json, cells: Sequence[int], placement: Placement, canvas: Sequence[int]
) -> gs.Variable:
    if form["classes"] == 2 and "threshold" not in form:  # one map to enlarge, and not two
        x = ops("Sub", ops.slice(x, 1, 1, 2), ops.slice(x, 1, 0, 1))
    between, spans = cut_at(placement, canvas, cells)
    x = _resize(ops, x, cells, between)
    for axis, (low, high) in enumerate(spans):
        x = x if high - low == between[axis] else ops.slice(x, 3 - axis, low, high)
    size = [high - low for low, high in (seen_span(placement, canvas, axis) for axis in (0, 1))]
    x = _resize(ops, x, [high - low for low, high in spans], size)
    if form["classes"] == 2:
        return ops.reshape(above(ops, x, form.get("threshold", 0.0)), *size[::-1])
    return ops.cast(ops("ArgMax", x, axis=1, keepdims=0), np.float32)


def _resize(ops: Ops, x: gs.Variable, size: Sequence[int], wanted: Sequence[int]) -> gs.Variable:
    if list(size) == list(wanted):
        return x
    sizes = ops("Concat", ops.slice(ops("Shape", x), 0, 0, 2), ops.integers(*wanted[::-1]), axis=0)
    unused = [gs.Variable.empty() if ops.graph.opset >= 13 else ops.constant([]) for _ in range(2)]
    return ops("Resize", x, *unused, sizes, mode="linear", coordinate_transformation_mode="half_pixel")


def _nearest(
    ops: Ops, mask: gs.Variable, cells: Sequence[int], placement: Placement, canvas: Sequence[int]
) -> gs.Variable:
    for axis in (0, 1):
        chosen = nearest_cells(placement, canvas, axis, cells[axis])
        if not np.array_equal(chosen, np.arange(cells[axis])):
            mask = ops("Gather", mask, ops.constant(chosen, np.int32), axis=2 - axis)
    return mask
