"""Replaces a head's raw outputs with its final results, computed in FP32."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.base.nms_limits import CANDIDATES_HIT, ROUNDS_HIT
from ...board.clouds.pillars import CloudCounts
from ...board.clouds.tensors import CLOUD_COUNTS
from ...board.tasks.boxes3d import layouts
from ...board.tasks.boxes3d.decoding import radii
from ...board.tasks.boxes3d.geometry import Footprint, lies_within, overlaps_more
from ...board.tasks.boxes3d.outputs import BOXES, COUNT, FINAL_OUTPUTS, LIMITS, MAX_POINTS_HIT, PILLARS_HIT, VELOCITIES
from ...graph.formulas import GraphMaths, Term
from ...graph.ops import Ops
from ...passes import nms
from ...passes.kernels import once_for_all_pairs
from ...passes.table import Table
from ..graph import take_outputs
from .candidates import best_proposals

_MATHS = GraphMaths()


def add_detection(graph: gs.Graph, model: Mapping[str, Any], settings: Json, keep: Collection[str]) -> None:
    """Of the outputs that are not the head's, only those in `keep` stay."""
    head = model["head"]
    ops = Ops(graph, "detect3d")
    outputs = {tensor.name: tensor for tensor in graph.outputs}
    logits, *codes = _tables(ops, take_outputs(ops, head, FINAL_OUTPUTS), head)
    logits = replace(logits, tensor=layouts.as_logits(_MATHS, Term(ops, logits.tensor), head).tensor)

    chosen = best_proposals(ops, logits.best(ops), logits.count, settings["candidates"], settings["score"])
    size = chosen.size
    number = Term(ops, ops.reshape(ops.cast(chosen.rows, np.float32), size, 1))
    columns = [column for table in codes for column in _columns(ops, table, chosen)]
    found = layouts.decode_boxes(_MATHS, number, columns, model)
    best = Term(ops, ops.reshape(chosen.scores, size, 1))
    classes = layouts.class_of(_MATHS, _first_best(best, _columns(ops, logits, chosen)), found.task_head, head)
    scores = best.apply("Sigmoid")

    suppression = _suppression_matrix(ops, found, classes, size, settings)
    passing = ops.reshape(nms.above(ops, scores.tensor, settings["score"]), 1, size)
    is_kept, unsettled = nms.settle(ops, passing, suppression, min(settings["rounds"], size))

    limit = settings["max_detections"]
    rows = min(limit, size)
    order, used = nms.kept_first(ops, is_kept, size, rows)

    def final(*terms: Term) -> gs.Variable:
        joined = ops("Concat", *(term.tensor for term in terms), axis=2) if len(terms) > 1 else terms[0].tensor
        x = ops("Mul", Table(joined, size, len(terms)).rows(ops, order, rows), ops.reshape(used, rows, 1))
        return ops.pad_end(x, [0, limit - rows, 0]) if rows < limit else x

    limits = _cloud_limits(ops, outputs[CLOUD_COUNTS], model["lidar"]) + Term(ops, unsettled) * ROUNDS_HIT
    if chosen.overflow is not None:
        limits += Term(ops, chosen.overflow) * CANDIDATES_HIT
    graph.outputs = []
    ops.output(ops.cast(ops.reduce("ReduceSum", used, [1], keep=True), np.int32), COUNT, np.int32, [1, 1])
    ops.output(final(*found.box), BOXES, np.float32, [1, limit, 7])
    ops.output(ops.reshape(final(scores), limit), "scores", np.float32, [1, limit])
    labels = ops("Sub", ops.reshape(final(classes + 1), limit), 1.0)
    ops.output(ops.cast(labels, np.int32), "classes", np.int32, [1, limit])
    if found.velocity:
        ops.output(final(*found.velocity), VELOCITIES, np.float32, [1, limit, 2])
    ops.output(ops.cast(limits.tensor, np.int32), LIMITS, np.int32, [1, 1])
    graph.outputs += [tensor for name, tensor in outputs.items() if name in keep]
    graph.cleanup()


def _tables(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> list[Table]:
    """The logits, and then the codes, as `layouts.proposals` has them."""
    count = layouts.proposal_count(head)
    if head["layout"] == layouts.ANCHORS:
        maps = tensors if head["channels_last"] else [ops("Transpose", x, perm=[0, 2, 3, 1]) for x in tensors]
        widths = (head["classes"], 7, 2)
        return [Table(ops.reshape(x, count, width), count, width) for x, width in zip(maps, widths, strict=False)]
    cells = count // len(head["head_classes"])
    sized = [(x, shape[0]) for x, shape in zip(tensors, head["shapes"], strict=True)]
    tables = []
    for of_each_head in zip(*layouts.by_task_head(sized, head), strict=True):
        most = max(width for _, width in of_each_head)
        parts = [_widened(ops, ops.reshape(x, width, cells), most - width) for x, width in of_each_head]
        tables.append(Table(ops("Concat", *parts, axis=2) if len(parts) > 1 else parts[0], count, most, by_column=True))
    return tables


def _widened(ops: Ops, logits: gs.Variable, classes: int) -> gs.Variable:
    return ops("Pad", logits, ops.integers(0, 0, 0, 0, classes, 0), layouts.NEVER) if classes else logits


def _columns(ops: Ops, table: Table, chosen: nms.Candidates) -> list[Term]:
    """Each is (N, size, 1)."""
    rows = table.rows(ops, chosen.rows, chosen.size)
    return [Term(ops, ops.slice(rows, 2, index, index + 1)) for index in range(table.width)]


def _first_best(best: Term, logits: Sequence[Term]) -> Term:
    """ArgMax, which TensorRT would run as a sort, in operators that it fuses."""
    place = best * 0
    for logit in reversed(logits[:-1]):
        place = (place + 1) * nms.above(best.ops, best.tensor, logit.tensor)
    return place


def _suppression_matrix(ops: Ops, found: layouts.Decoded, classes: Term, size: int, settings: Json) -> gs.Variable:
    """(N, size, size): 1 where candidate i is suppressed by candidate j, if that is kept."""
    group = found.task_head if settings["across_classes"] else classes
    *columns, group_column = _computed_once(ops, [*Footprint.of(_MATHS, found.box), group or classes])

    def as_row(column: Term) -> Term:
        return Term(ops, ops.reshape(column.tensor, 1, size))

    first = Footprint(*map(as_row, columns))
    second = Footprint(*columns)
    if settings["radius"] is None:
        excess = overlaps_more(_MATHS, first, second, settings["iou"])
    else:
        excess = lies_within(first, second, as_row(radii(_MATHS, found, settings)))
    return ops("Mul", nms.above(ops, excess.tensor, 0.0), nms.rivals(ops, group and group_column.tensor, size))


def _computed_once(ops: Ops, columns: Sequence[Term]) -> list[Term]:
    same = once_for_all_pairs(ops, ops("Concat", *(column.tensor for column in columns), axis=2))
    return [Term(ops, ops.slice(same, 2, index, index + 1)) for index in range(len(columns))]


def _cloud_limits(ops: Ops, counts: gs.Variable, lidar: Json) -> Term:
    def exceeds(field: str, limit: int) -> Term:
        place = CloudCounts._fields.index(field)
        return Term(ops, nms.above(ops, ops.cast(ops.slice(counts, 1, place, place + 1), np.float32), limit))

    return exceeds("pillars", lidar["pillars"]) * PILLARS_HIT + exceeds("points", lidar["max_points"]) * MAX_POINTS_HIT
