"""Per-class greedy NMS in fixed-shape operators, for TensorRTs that have no NonMaxSuppression.

The best (box, class) pairs above the score are the candidates. Each round keeps those that no candidate kept in the
round before suppresses. The only fixed point of that is greedy NMS's answer, and a chain of n boxes, each
suppressing the next, reaches it within n rounds.

Truth values are the floats 0 and 1 throughout. Every TensorRT computes with those, and the older ones
have few operators for Booleans.
"""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ..board.results.detections import CANDIDATES_HIT, ROUNDS_HIT
from ..graph.ops import Ops
from ..recipe.schema import Detect

ROUND = "build_engine_nms_round"  # in the name of each round's MatMul

_LONGEST_SORT = 4096  # TopK takes twice as long for a row just above this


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
    used = above(ops, ranks, 0.0)
    found = ops.reduce("ReduceSum", used, [1], keep=True)
    boxes = ops("Mul", _rows(ops, boxes, order, limit, 4), ops.reshape(used, limit, 1))
    scores = ops("Mul", ops("GatherElements", scores, order, axis=1), used)
    labels = ops("Sub", ops("Mul", ops("Add", ops("GatherElements", labels, order, axis=1), 1.0), used), 1.0)

    ops.graph.outputs.clear()
    ops.output(ops.cast(found, np.int32), "num_detections", np.int32, [batch, 1])
    ops.output(boxes, "boxes", np.float32, [batch, limit, 4])
    ops.output(scores, "scores", np.float32, [batch, limit])
    ops.output(ops.cast(labels, np.int32), "classes", np.int32, [batch, limit])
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
    boxes = _rows(ops, boxes, ops("GatherElements", best, row, axis=1), size, 4)
    return boxes, scores, ops.cast(labels, np.float32), overflow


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
    rivals = ops("Min", ops("Relu", ops("Sub", rank.reshape(1, 1, size), rank.reshape(1, size, 1))), 1.0)  # i before j
    if labels is not None:
        rivals = ops("Relu", ops("Sub", rivals, ops("Abs", pairwise("Sub", labels))))
    return ops("Mul", above(ops, overlap, ops("Mul", union, iou)), rivals)


def settle(ops: Ops, valid: gs.Variable, suppresses: gs.Variable, rounds: int) -> tuple[gs.Variable, gs.Variable]:
    """(N, 1, size), 1 for each candidate that is kept; and (N, 1), 1 if the last round still changed that."""
    keep = before = valid
    for _ in range(rounds):
        suppressed = ops("MatMul", keep, suppresses)
        suppressed.inputs[0].name = ops.name(ROUND)
        before, keep = keep, ops("Relu", ops("Sub", valid, suppressed))
    return keep, ops.reduce("ReduceMax", ops("Abs", ops("Sub", keep, before)), [2])


def above(ops: Ops, x: gs.Variable, threshold: gs.Variable | float) -> gs.Variable:
    return ops("Ceil", ops("Min", ops("Relu", ops("Sub", x, threshold)), 1.0))


def top(ops: Ops, x: gs.Variable, count: int) -> tuple[gs.Variable, gs.Variable]:
    values, indices = ops.several("TopK", 2, x, ops.integers(count), axis=1)
    return values, ops.cast(indices, np.int32)


def _rows(ops: Ops, x: gs.Variable, indices: gs.Variable, count: int, width: int) -> gs.Variable:
    spread = ops("Expand", ops.reshape(indices, count, 1), ops.integers(1, count, width))
    return ops("GatherElements", x, spread, axis=1)
