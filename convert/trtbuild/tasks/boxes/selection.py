"""From any family's proposals to the final detections: the best candidates, NMS, and a fixed number of rows."""

from dataclasses import replace

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.base.nms_limits import CANDIDATES_HIT, ROUNDS_HIT
from ...board.tasks.boxes.decoding import counts_each_class
from ...board.tasks.boxes.layouts import Layout
from ...board.tasks.boxes.stored import layout_of
from ...graph.ops import Ops
from ...passes import nms
from ...passes.kernels import once_for_all_pairs
from ...passes.table import Table
from . import rotated
from .options import Detect
from .proposals import Proposals

Results = dict[str, tuple[gs.Variable, list[int]]]  # by name: a tensor in FP32, and its shape without the batch


def detections(ops: Ops, found: Proposals, head: Json, detect: Detect) -> Results:
    layout = layout_of(head)
    limit = detect.max_detections
    chosen = _candidates(ops, found, layout, detect)
    size = chosen.size
    scores = chosen.scores
    labels = chosen.labels
    rows = chosen.rows
    boxes = _boxes(ops, found, head, rows, size)
    width = 5 if head["task"] == "obb" else 4
    used = nms.above(ops, scores, detect.score)
    limits = ops("Mul", ops.slice(used, 1, 0, 1), 0.0)
    if layout.nms:
        is_greedy = layout.nms == "greedy"
        labelled = once_for_all_pairs(ops, ops("Concat", boxes, ops.reshape(labels, size, 1), axis=2))
        rivals = ops.slice(labelled, 2, 0, width)
        groups = None if detect.across_classes else ops.slice(labelled, 2, width, width + 1)
        suppression = (nms if is_greedy else rotated).suppression_matrix(ops, rivals, groups, size, detect.iou)
        rounds = min(detect.rounds, size) if is_greedy else 1  # in one round, a suppressed box suppresses too
        keep, unsettled = nms.settle(ops, ops.reshape(used, 1, size), suppression, rounds)
        limits = ops("Mul", unsettled, float(ROUNDS_HIT)) if is_greedy else limits
        if chosen.overflow is not None:
            limits = ops("Add", limits, ops("Mul", chosen.overflow, float(CANDIDATES_HIT)))
        order, used = nms.kept_first(ops, keep, size, min(limit, size))
        boxes = Table(boxes, size, width).rows(ops, order, min(limit, size))
        size = min(limit, size)
        scores, labels, rows = (ops("GatherElements", x, order, axis=1) for x in (scores, labels, rows))

    def filled(x: gs.Variable, *shape: int) -> tuple[gs.Variable, list[int]]:
        x = ops("Mul", x, ops.reshape(used, size, *[1] * len(shape)))
        return ops.pad_end(x, [0, limit - size, *[0] * len(shape)]) if size < limit else x, [limit, *shape]

    results = {
        "num_detections": (ops.reduce("ReduceSum", used, [1], keep=True), [1]),
        "boxes": filled(rotated.enclosing(ops, boxes) if width == 5 else boxes, 4),
        "scores": filled(scores),
        "classes": (ops("Sub", filled(ops("Add", labels, 1.0))[0], 1.0), [limit]),
        "limits_hit": (limits, [1]),
    }
    if head["task"] == "obb":
        results["rotated_boxes"] = filled(boxes, 5)
    elif found.extras and head["task"] == "segment":
        results["masks"] = filled(found.extras.rows(ops, rows, size), found.extras.width)
    elif found.extras:
        count, numbers = head["keypoints"]
        points = ops.reshape(found.extras.rows(ops, rows, size), size, count, numbers)
        points = points if numbers == 3 else ops("Pad", points, ops.integers(*[0] * 7, 1), 1.0)
        points = ops("Mul", points, np.array([[[[*head["input"], 1]]]])) if layout.normalized else points
        results["keypoints"] = filled(points, count, 3)
    return results


def _candidates(ops: Ops, found: Proposals, layout: Layout, detect: Detect) -> nms.Candidates:
    size = detect.candidate_limit if layout.nms else min(detect.max_detections, layout.most or 1 << 31)
    threshold = detect.score if layout.nms else None
    scores = found.scores
    if found.labels:
        best = scores.best(ops)
        if detect.classes:
            gaps = ops("Abs", ops("Sub", found.labels.tensor, np.array([[detect.classes]])))
            best = ops("Mul", best, ops("Sub", 1.0, nms.above(ops, ops.reduce("ReduceMin", gaps, [2]), 0.5)))
        chosen = nms.best_boxes(ops, best, scores.count, size, threshold)
        return chosen._replace(labels=ops("GatherElements", found.labels.best(ops), chosen.rows, axis=1))
    if detect.classes:
        is_wanted = np.isin(np.arange(scores.width), detect.classes)
        scores = replace(scores, tensor=ops("Mul", scores.tensor, np.expand_dims(is_wanted, (0, 3 - scores.axis))))
    if counts_each_class(layout, detect.across_classes):
        return nms.best_pairs(ops, scores, size, threshold)
    best = scores.best(ops)
    if detect.classes:  # a box whose best class is not wanted does not count for its second best
        best = ops("Mul", best, ops("Sub", 1.0, nms.above(ops, found.scores.best(ops), best)))
    chosen = nms.best_boxes(ops, best, scores.count, size, threshold)
    if scores.width == 1:
        return chosen._replace(labels=ops("Mul", chosen.scores, 0.0))
    return chosen._replace(labels=_first_best(ops, scores, chosen))


def _first_best(ops: Ops, scores: Table, chosen: nms.Candidates) -> gs.Variable:
    """ArgMax, which TensorRT would run as a sort, in operators that it fuses."""
    is_worse = nms.above(ops, ops.reshape(chosen.scores, chosen.size, 1), scores.rows(ops, chosen.rows, chosen.size))
    places = ops("Add", ops("Mul", is_worse, float(scores.width)), np.arange(scores.width).reshape(1, 1, -1))
    return ops.reduce("ReduceMin", places, [2])


def _boxes(ops: Ops, found: Proposals, head: Json, rows: gs.Variable, size: int) -> gs.Variable:
    """Corners in input pixels, or rotated boxes."""
    boxes = found.boxes.rows(ops, rows, size)
    boxes = ops("Mul", boxes, np.tile(head["input"], (1, 1, 2))) if layout_of(head).normalized else boxes
    if found.extras and head["task"] == "obb":
        return ops("Concat", boxes, found.extras.rows(ops, rows, size), axis=2)
    if found.are_corners:
        return boxes
    centre = ops.slice(boxes, 2, 0, 2)
    half = ops("Mul", ops.slice(boxes, 2, 2, 4), 0.5)
    return ops("Concat", ops("Sub", centre, half), ops("Add", centre, half), axis=2)
