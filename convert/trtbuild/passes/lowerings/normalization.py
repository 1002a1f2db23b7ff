"""Normalizations as reductions. Their statistics stay in FP32, as squares overflow FP16 from 256 on."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, as_type, dtype_of, given, length, rank


def _standardized(ops: Ops, x: gs.Tensor, axes: Sequence[int], epsilon: float) -> list[gs.Variable]:
    """With its mean and its deviation."""
    mean = ops.reduce("ReduceMean", x, axes, keep=True)
    centred = ops("Sub", x, mean)
    deviation = _root_mean_square(ops, centred, axes, epsilon)
    return [ops("Div", centred, deviation), mean, deviation]


def _root_mean_square(ops: Ops, x: gs.Tensor, axes: Sequence[int], epsilon: float) -> gs.Variable:
    return ops("Sqrt", ops("Add", ops.reduce("ReduceMean", ops("Mul", x, x), axes, keep=True), epsilon))


def _wide(ops: Ops, node: gs.Node) -> gs.Tensor:
    return as_type(ops, node.inputs[0], np.float32)


def _narrow(ops: Ops, y: gs.Tensor, model: gs.Tensor) -> gs.Tensor:
    return y if dtype_of(model) == np.float32 else ops.cast(y, dtype_of(model))


def _last_axes(node: gs.Node) -> list[int]:
    axis = node.attrs.get("axis", -1)
    return list(range(axis, 0 if axis < 0 else rank(node.inputs[0])))


def layer_norm(ops: Ops, node: gs.Node) -> Results:
    y, mean, deviation = _standardized(ops, _wide(ops, node), _last_axes(node), node.attrs.get("epsilon", 1e-5))
    y = ops("Mul", _narrow(ops, y, node.inputs[0]), node.inputs[1])
    bias = given(node, 2)
    return [y if bias is None else ops("Add", y, bias), mean, ops("Reciprocal", deviation)]


def rms_norm(ops: Ops, node: gs.Node) -> Results:
    x = _wide(ops, node)
    scale = node.inputs[1]
    y = ops("Div", x, _root_mean_square(ops, x, _last_axes(node), node.attrs.get("epsilon", 1e-5)))
    return ops("Mul", _narrow(ops, y, scale), scale)


def _by_channel(ops: Ops, node: gs.Node, y: gs.Tensor, axes: int) -> gs.Variable:
    scale, bias = (ops("Reshape", each, ops.integers(1, -1, *[1] * (axes - 2))) for each in node.inputs[1:3])
    return ops("Add", ops("Mul", y, scale), bias)


def instance_norm(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    y, *_ = _standardized(ops, _wide(ops, node), range(2, rank(x)), node.attrs.get("epsilon", 1e-5))
    return _by_channel(ops, node, _narrow(ops, y, x), rank(x))


def group_norm(ops: Ops, node: gs.Node) -> Results:
    """Before opset 21 there is a scale for each group, and from then on one for each channel."""
    x = node.inputs[0]
    groups = node.attrs["num_groups"]
    y, *_ = _standardized(ops, ops.reshape(_wide(ops, node), groups, -1), [2], node.attrs.get("epsilon", 1e-5))
    y = ops.reshape(_narrow(ops, y, x), length(node.inputs[1], 0), -1)
    return ops("Reshape", _by_channel(ops, node, y, 3), ops("Shape", x))


def mean_variance_norm(ops: Ops, node: gs.Node) -> Results:
    x = _wide(ops, node)
    axes = node.attrs.get("axes", [0, 2, 3])
    centred = ops("Sub", x, ops.reduce("ReduceMean", x, axes, keep=True))
    deviation = ops("Add", _root_mean_square(ops, centred, axes, 0.0), node.attrs.get("epsilon", 1e-9))
    return _narrow(ops, ops("Div", centred, deviation), node.inputs[0])


def _norm(ops: Ops, node: gs.Node, x: gs.Tensor, axes: Sequence[int]) -> gs.Variable:
    p = node.attrs.get("p", 2)
    total = ops.reduce("ReduceSum", ops("Pow", ops("Abs", x), float(p)), axes, keep=True)
    return ops("Pow", total, 1 / p)


def lp_norm(ops: Ops, node: gs.Node) -> Results:
    x = _wide(ops, node)
    norm = ops("Max", _norm(ops, node, x, [node.attrs.get("axis", -1)]), np.finfo(np.float32).tiny)  # 0 gives 0
    return _narrow(ops, ops("Div", x, norm), node.inputs[0])


def global_lp_pool(ops: Ops, node: gs.Node) -> Results:
    return _narrow(ops, _norm(ops, node, _wide(ops, node), range(2, rank(node.inputs[0]))), node.inputs[0])


def softmax_on_last_axis(ops: Ops, node: gs.Node) -> Results:
    """There the operator means the same before and after opset 13."""
    order = list(range(rank(node.inputs[0])))
    axis = node.attrs["axis"]
    order[axis], order[-1] = order[-1], order[axis]
    (y,) = again(ops, node, [ops("Transpose", node.inputs[0], perm=order)], axis=-1)
    return ops("Transpose", y, perm=order)
