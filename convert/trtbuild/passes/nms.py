"""Per-class greedy NMS in fixed-shape operators, for TensorRTs that have no NonMaxSuppression.

The best (box, class) pairs above the score are the candidates. Each round keeps those that no candidate kept in the
round before suppresses. The only fixed point of that is greedy NMS's answer, and a chain of n boxes, each
suppressing the next, reaches it within n rounds.
"""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ..board.detections import CANDIDATES_HIT, ROUNDS_HIT
from ..graph.ops import Ops
from ..recipe.schema import Detect

_LONGEST_SORT = 5200


def add_nms(
    ops: Ops, boxes: gs.Variable, scores: gs.Variable, shape: tuple[int | str, int, int], detect: Detect
) -> None:
    """Makes the detections the graph's outputs. `shape` is that of `scores`: batch, boxes, classes."""
    batch, count, classes = shape
    limit = detect.max_detections
    if count * classes < limit:
        boxes, scores = (ops.pad_end(tensor, [0, limit - count, 0]) for tensor in (boxes, scores))
        count = limit
    size = min(detect.candidate_limit, count * classes)
    boxes, scores, labels, overflow = _candidates(ops, boxes, scores, count, classes, size, detect.score)

    valid = ops.reshape(above(ops, scores, detect.score), 1, size)
    suppresses = suppression_matrix(ops, boxes, labels, size, detect.iou)
    keep, unsettled = settle(ops, valid, suppresses, min(detect.rounds, size))
    limits = ops("Mul", unsettled, float(ROUNDS_HIT))
    if overflow is not None:
        limits = ops("Add", limits, ops("Mul", overflow, float(CANDIDATES_HIT)))

    ranks, order = top(ops, ops("Mul", ops.reshape(keep, size), np.arange(size, 0, -1)[None]), limit)
    used = ops("Greater", ranks, 0.0)
    found = ops.reduce("ReduceSum", ops.cast(used, np.float32), [1], keep=True)
    boxes = ops("Where", ops.reshape(used, limit, 1), _rows(ops, boxes, order, limit, 4), 0.0)
    scores = ops("Where", used, ops("GatherElements", scores, order, axis=1), 0.0)
    labels = ops("Where", used, ops("GatherElements", labels, order, axis=1), ops.constant(-1, np.int32))

    ops.graph.outputs.clear()
    ops.output(ops.cast(found, np.int32), "num_detections", np.int32, [batch, 1])
    ops.output(boxes, "boxes", np.float32, [batch, limit, 4])
    ops.output(scores, "scores", np.float32, [batch, limit])
    ops.output(labels, "classes", np.int32, [batch, limit])
    ops.output(ops.cast(limits, np.int32), "limits_hit", np.int32, [batch, 1])


def _candidates(
    ops: Ops, boxes: gs.Variable, scores: gs.Variable, count: int, classes: int, size: int, threshold: float
) -> tuple[gs.Variable, gs.Variable, gs.Variable, gs.Variable | None]:
    """Boxes, scores and classes of the `size` best pairs, and 1 where the next pair is above the threshold too."""
    pairs = min(size + 1, count * classes)
    # The n best pairs all belong to the n boxes with the best single scores, so only those boxes' classes are sorted.
    shortlist = min(pairs, count)
    _, best = _select(ops, ops.reduce("ReduceMax", scores, [2]), count, shortlist)
    scores = ops.reshape(_rows(ops, scores, best, shortlist, classes), shortlist * classes)
    scores, flat = _select(ops, scores, shortlist * classes, pairs)
    overflow = None
    if pairs > size:
        overflow = above(ops, ops.slice(scores, 1, size, pairs), threshold)
        scores, flat = ops.slice(scores, 1, 0, size), ops.slice(flat, 1, 0, size)
    row, labels = _divide(ops, flat, classes)
    return _rows(ops, boxes, ops("GatherElements", best, row, axis=1), size, 4), scores, labels, overflow


def _select(ops: Ops, x: gs.Variable, length: int, count: int) -> tuple[gs.Variable, gs.Variable]:
    """As `top`, in steps. TensorRT sorts a row on one multiprocessor, so a few short rows beat one long one.

    The n best values lie in the n groups with the best maxima, so only those groups are sorted.
    """
    steps = math.ceil(math.log(length / count, max(4, _LONGEST_SORT // count))) if length > _LONGEST_SORT else 1
    if steps < 2:
        return top(ops, x, count)
    width = math.ceil((length / count) ** (1 / steps))
    groups = -(-length // width)
    if groups * width > length:
        x = ops("Pad", x, ops.integers(0, 0, 0, groups * width - length), np.finfo(np.float32).min)
    x = ops.reshape(x, groups, width)
    _, best = _select(ops, ops.reduce("ReduceMax", x, [2]), groups, count)
    values, flat = top(ops, ops.reshape(_rows(ops, x, best, count, width), count * width), count)
    row, column = _divide(ops, flat, width)
    return values, ops(
        "Add", ops("Mul", ops("GatherElements", best, row, axis=1), ops.constant(width, np.int32)), column
    )


def _divide(ops: Ops, x: gs.Variable, divisor: int) -> tuple[gs.Variable, gs.Variable]:
    quotient = ops("Div", x, ops.constant(divisor, np.int32))
    return quotient, ops("Sub", x, ops("Mul", quotient, ops.constant(divisor, np.int32)))


def suppression_matrix(ops: Ops, boxes: gs.Variable, labels: gs.Variable | None, size: int, iou: float) -> gs.Variable:
    """(N, size, size): 1 where candidate i, if kept, suppresses candidate j."""

    def pairwise(op: str, x: gs.Variable) -> gs.Variable:
        return ops(op, ops.reshape(x, size, 1), ops.reshape(x, 1, size))

    left, upper, right, lower = (ops.slice(boxes, 2, index, index + 1) for index in range(4))
    width = ops("Relu", ops("Sub", pairwise("Min", right), pairwise("Max", left)))
    height = ops("Relu", ops("Sub", pairwise("Min", lower), pairwise("Max", upper)))
    overlap = ops("Mul", width, height)
    union = ops("Sub", pairwise("Add", ops("Mul", ops("Sub", right, left), ops("Sub", lower, upper))), overlap)
    rank = np.arange(size)
    earlier = ops("Less", rank.reshape(1, size, 1), rank.reshape(1, 1, size))
    rivals = earlier if labels is None else ops("And", pairwise("Equal", labels), earlier)
    return ops.cast(ops("And", ops("Greater", overlap, ops("Mul", union, iou)), rivals), np.float32)


def settle(ops: Ops, valid: gs.Variable, suppresses: gs.Variable, rounds: int) -> tuple[gs.Variable, gs.Variable]:
    """(N, 1, size), 1 for each candidate that is kept; and (N, 1), 1 if the last round still changed that."""
    keep = before = valid
    for _ in range(rounds):
        before, keep = keep, ops("Relu", ops("Sub", valid, ops("MatMul", keep, suppresses)))
    return keep, ops.reduce("ReduceMax", ops("Abs", ops("Sub", keep, before)), [2])


def above(ops: Ops, x: gs.Variable, threshold: float) -> gs.Variable:
    return ops.cast(ops("Greater", x, threshold), np.float32)


def top(ops: Ops, x: gs.Variable, count: int) -> tuple[gs.Variable, gs.Variable]:
    values, indices = ops.several("TopK", 2, x, ops.integers(count), axis=1)
    return values, ops.cast(indices, np.int32)


def _rows(ops: Ops, x: gs.Variable, indices: gs.Variable, count: int, width: int) -> gs.Variable:
    spread = ops("Expand", ops.reshape(indices, count, 1), ops.integers(1, count, width))
    return ops("GatherElements", x, spread, axis=1)
