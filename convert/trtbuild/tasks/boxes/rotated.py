"""Rotated boxes in the graph, as `board.tasks.boxes.rotated` has them in NumPy. A tensor is (N, size, 5)."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ...board.tasks.boxes.rotated import EPSILON, NEARLY_EVEN
from ...graph.ops import Ops
from ...passes.nms import above, between_all, rivals


def _parts(ops: Ops, boxes: gs.Variable) -> list[gs.Variable]:
    """x, y, width, height, and the angle's cosine and sine."""
    *parts, angle = (ops.slice(boxes, 2, index, index + 1) for index in range(5))
    return [*parts, ops("Cos", angle), ops("Sin", angle)]


def _product(ops: Ops, *factors: gs.Variable | float) -> gs.Variable:
    return functools.reduce(functools.partial(ops, "Mul"), factors)


def suppression_matrix(ops: Ops, boxes: gs.Variable, labels: gs.Variable | None, size: int, iou: float) -> gs.Variable:
    """By ProbIoU. That falls as the Bhattacharyya distance grows, so the threshold becomes one on that distance."""
    times = functools.partial(_product, ops)
    pairwise = functools.partial(between_all, ops, size)
    x, y, width, height, cos, sin = _parts(ops, boxes)
    along = times(width, width, 1 / 12)
    across = times(height, height, 1 / 12)
    a = pairwise("Add", ops("Add", times(along, cos, cos), times(across, sin, sin)))
    b = pairwise("Add", ops("Add", times(along, sin, sin), times(across, cos, cos)))
    c = pairwise("Add", times(ops("Sub", along, across), cos, sin))
    x, y = pairwise("Sub", x), pairwise("Sub", y)
    determinant = ops("Relu", ops("Sub", times(a, b), times(c, c)))
    apart = ops("Sub", ops("Add", times(a, y, y), times(b, x, x)), times(c, x, y, 2.0))
    apart = ops("Div", apart, times(ops("Add", determinant, EPSILON), 4.0))
    areas = ops("Add", pairwise("Mul", ops("Abs", times(width, height, 1 / 6))), EPSILON)
    unlike = times(ops("Log", ops("Add", ops("Div", determinant, areas), EPSILON)), 0.5)
    distance = ops("Max", ops("Add", apart, unlike), EPSILON)
    furthest = ops.constant(-math.log(1 + EPSILON - (1 - iou) ** 2))
    return times(above(ops, furthest, distance), rivals(ops, labels, size))


def enclosing(ops: Ops, boxes: gs.Variable) -> gs.Variable:
    _, _, width, height, cos, sin = _parts(ops, boxes)
    cos = ops("Abs", cos)
    sin = ops("Abs", sin)
    sides = [ops("Add", ops("Mul", width, one), ops("Mul", height, other)) for one, other in ((cos, sin), (sin, cos))]
    centre = ops.slice(boxes, 2, 0, 2)
    half = ops("Mul", ops("Concat", *sides, axis=2), 0.5)
    return ops("Concat", ops("Sub", centre, half), ops("Add", centre, half), axis=2)


def moved(ops: Ops, boxes: gs.Variable, scale: Sequence[float], offset: Sequence[float]) -> gs.Variable:
    times = functools.partial(_product, ops)
    ratio = scale[0] / scale[1]
    if abs(ratio - 1) >= NEARLY_EVEN:
        x, y, width, height, cos, sin = _parts(ops, boxes)
        growth = ops("Sqrt", ops("Add", times(cos, cos), times(sin, sin, ratio**2)))
        tangent = ops("Div", times(sin, cos, ratio - 1), ops("Add", times(cos, cos), times(sin, sin, ratio)))
        angle = ops("Add", ops.slice(boxes, 2, 4, 5), ops("Atan", tangent))
        boxes = ops("Concat", x, y, times(width, growth), ops("Div", height, growth), angle, axis=2)
    return ops("Div", ops("Sub", boxes, np.array([[[*offset, 0, 0, 0]]])), np.array([[[*scale, *scale, 1]]]))
