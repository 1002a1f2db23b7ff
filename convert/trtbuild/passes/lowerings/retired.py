"""Operators that ONNX has withdrawn. Old exports still hold them, and ONNX cannot infer their types."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import END, Ops
from ..rewriting import Results, like


def image_scaler(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    bias = np.reshape(node.attrs.get("bias", [0.0]), (1, -1, 1, 1))
    return ops("Add", ops("Mul", x, like(ops, x, node.attrs.get("scale", 1.0))), like(ops, x, bias))


def crop(ops: Ops, node: gs.Node) -> Results:
    left, top, right, bottom = node.attrs["border"]
    size = node.attrs.get("scale")
    ends = (top + size[0], left + size[1]) if size else (-bottom or END, -right or END)
    return ops.slice(ops.slice(node.inputs[0], 2, top, ends[0]), 3, left, ends[1])


def affine(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    scaled = ops("Mul", x, like(ops, x, node.attrs.get("alpha", 1.0)))
    return ops("Add", scaled, like(ops, x, node.attrs.get("beta", 0.0)))


def scaled_activation(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    op = node.op.removeprefix("Scaled").removeprefix("Parametric")
    return ops("Mul", ops(op, ops("Mul", x, like(ops, x, node.attrs["beta"]))), like(ops, x, node.attrs["alpha"]))
