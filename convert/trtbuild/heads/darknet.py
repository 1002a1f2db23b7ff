"""Decodes YOLO heads into boxes, (N, M, 4) corners in input pixels, and scores, (N, M, classes)."""

from dataclasses import dataclass

import numpy as np
import onnx_graphsurgeon as gs

from ..graph.ops import Ops

_LARGEST_SIZE_LOGIT = 30.0  # keeps a box's area finite in FP32, so that no IoU is NaN


@dataclass(frozen=True)
class Head:
    """An output of shape (N, anchors * (5 + classes), rows, columns)."""

    name: str
    anchors: list[tuple[float, float]]  # width and height in input pixels
    classes: int
    scale_x_y: float = 1.0
    new_coords: bool = False  # the layer before has applied the sigmoid, and sizes are squared, not exponentiated
    softmax: bool = False


def decode(ops: Ops, heads: list[Head], width: int, height: int) -> tuple[gs.Variable, gs.Variable]:
    tensors = {tensor.name: tensor for tensor in ops.graph.outputs}
    boxes, scores = zip(*(_decode_head(ops, tensors[head.name], head, width, height) for head in heads), strict=True)
    return ops("Concat", *boxes, axis=1), ops("Concat", *scores, axis=1)


def _decode_head(ops: Ops, x: gs.Variable, head: Head, width: int, height: int) -> tuple[gs.Variable, gs.Variable]:
    rows, columns = x.shape[2:]
    count, fields = len(head.anchors), 5 + head.classes
    x = ops("Transpose", ops.reshape(x, count, fields, rows * columns), perm=[0, 1, 3, 2])
    x = ops.reshape(x, count * rows * columns, fields)
    offset, size, objectness, classes = (ops.slice(x, 2, *span) for span in ((0, 2), (2, 4), (4, 5), (5, fields)))
    if head.new_coords:
        size = ops("Mul", ops("Mul", size, size), 4.0)
    else:
        offset, objectness = ops("Sigmoid", offset), ops("Sigmoid", objectness)
        size = ops("Exp", ops("Min", size, _LARGEST_SIZE_LOGIT))
        classes = ops("Softmax", classes, axis=2) if head.softmax else ops("Sigmoid", classes)

    cell = np.array([width / columns, height / rows])
    grid = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2)
    origins = np.tile((grid - (head.scale_x_y - 1) / 2) * cell, (1, count, 1))
    centre = ops("Add", ops("Mul", offset, (head.scale_x_y * cell).reshape(1, 1, 2)), origins)
    half = ops("Mul", size, np.repeat(np.array(head.anchors) / 2, rows * columns, axis=0)[None])
    return ops("Concat", ops("Sub", centre, half), ops("Add", centre, half), axis=2), ops("Mul", objectness, classes)
