"""Splits an Ultralytics head into boxes, (N, M, 4) corners in input pixels, and scores, (N, M, classes)."""

import numpy as np
import onnx_graphsurgeon as gs

from ..graph.ops import Ops


def decode(ops: Ops, head: gs.Variable, classes: int, end_to_end: bool) -> tuple[gs.Variable, gs.Variable]:
    """`head` is (N, 4 + classes, M): centre and size, or corners in an end-to-end model, then each class's score."""
    rows = ops("Transpose", head, perm=[0, 2, 1])
    scores = ops.slice(rows, 2, 4, 4 + classes)
    if end_to_end:
        return ops.slice(rows, 2, 0, 4), scores
    centre, half = ops.slice(rows, 2, 0, 2), ops("Mul", ops.slice(rows, 2, 2, 4), 0.5)
    boxes = ops("Concat", ops("Sub", centre, half), ops("Add", centre, half), axis=2)
    # Ultralytics' predictor gives a box only its best class, where Darknet gives it every class above the threshold.
    best = ops.cast(ops("ArgMax", scores, axis=2, keepdims=1), np.int32)
    is_best = ops("Equal", best, ops.constant(np.arange(classes).reshape(1, 1, classes), np.int32))
    return boxes, ops("Mul", scores, ops.cast(is_best, np.float32))
