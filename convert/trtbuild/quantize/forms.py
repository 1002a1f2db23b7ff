"""The two forms in which TensorRT takes FP16 around Q/DQ pairs.

The graph that the checks run has FP32 pairs, with a Cast on each side. TensorRT fuses nothing across those casts.
"""

import functools

import numpy as np
import onnx_graphsurgeon as gs
from onnx import TensorProto

from ..graph import constants, types
from ..graph.constants import Array
from ..graph.ops import Ops, redirect
from ..graph.walk import downstream
from .layers import is_dequantized

HALF_OPSET = 19  # the first whose pairs take FP16

_PAIR = ("QuantizeLinear", "DequantizeLinear")
_HALF = np.finfo(np.float16)


def has_casts_at_pairs(graph: gs.Graph) -> bool:
    return any(_half_readers(node) for node in graph.nodes if node.op == _PAIR[1])


def to_weakly_typed(graph: gs.Graph, suffix: str) -> None:
    """All FP32 again, since such a builder's FP16 flag does the rest. `suffix` ends the names of the FP16 copies."""
    types.infer(graph)
    half_copies = {name: x for name, x in graph.tensors().items() if name.endswith(suffix)}
    for node in [node for node in graph.nodes if node.op == "Cast"]:
        (x,) = node.inputs
        (y,) = node.outputs
        if x.name == y.name + suffix:
            node.inputs = []
            node.outputs = []
            x.inputs[0].outputs = [y if each is x else each for each in x.inputs[0].outputs]
            redirect(x, y)
        elif node.name.startswith(suffix[1:] + "/") and y.dtype == np.float16:
            redirect(y, x)
    for x in half_copies.values():
        if isinstance(x, gs.Constant):
            widen = functools.partial(_as, x, np.float32)
            redirect(x, constants.deferred(x.name + "/fp32", x.shape, np.float32, widen))
        else:
            x.dtype = np.dtype(np.float32)
    graph.cleanup().toposort()


def keep_products_pointwise(graph: gs.Graph) -> bool:
    """Writes `x * c` as `x * -(-c)` where `c` is fixed and has a value for each channel. Returns whether it did.

    TensorRT 8.5 makes a scale layer of the first, takes that for half of a pair, and fails an assertion where it meets
    a real one, even across a ReLU or a Clip. The second joins the kernel of the activation and the Q/DQ beside it.
    """
    types.infer(graph)
    data = downstream(graph, [x.name for x in graph.inputs])
    ops = Ops(graph, "pointwise")
    count = len(graph.nodes)
    for node in [node for node in graph.nodes if node.op == "Mul" and not node.domain]:
        at = int(node.inputs[0].name in data)
        x = node.inputs[1 - at]
        factor = node.inputs[at]
        if x.name not in data or factor.name in data or not _becomes_a_scale_layer(node, x, factor):
            continue
        if (constant := constants.as_constant(factor)) is None:
            negated: gs.Tensor = ops("Neg", factor)
        else:  # with every axis, or the parser's reshape would part the two
            values = constants.peek(constant)
            negated = ops.constant(np.array(-values, ndmin=len(x.shape or ())), values.dtype)
        node.inputs[at] = ops("Neg", negated)
    is_changed = len(graph.nodes) > count
    graph.cleanup().toposort()
    return is_changed


def _becomes_a_scale_layer(node: gs.Node, x: gs.Tensor, factor: gs.Tensor) -> bool:
    """One with no shift, that is. After a convolution it folds into that."""
    is_float = types.type_name(x) in ("float32", "float16") and not is_dequantized(factor)
    is_one_number = factor.shape is not None and all(size == 1 for size in factor.shape)
    if not is_float or is_one_number or (x.shape is not None and len(x.shape) < 4):
        return False
    readers = node.outputs[0].outputs
    is_shifted = len(readers) == 1 and readers[0].op == "Add" and any(map(constants.as_constant, readers[0].inputs))
    return not is_shifted and not (len(x.outputs) == 1 and x.inputs and x.inputs[0].op == "Conv")


def to_strongly_typed(graph: gs.Graph) -> None:
    """The pairs take FP16 themselves. The graph is at `HALF_OPSET` or later."""
    types.infer(graph)
    outputs = {y.name for y in graph.outputs}
    for node in list(graph.nodes):
        if node.op not in _PAIR or node.domain or (scale := _half_scale(node.inputs[1])) is None:
            continue
        x, y = node.inputs[0], node.outputs[0]
        if node.op == _PAIR[0]:
            source = x.inputs[0].inputs[0] if x.inputs and x.inputs[0].op == "Cast" else x
            if source is not x and source.dtype == np.float16:
                node.inputs[0] = source
                node.inputs[1] = scale
        elif y.name not in outputs and len(casts := _half_readers(node)) == len(y.outputs):
            if x.inputs and len(x.outputs) == 1 and _rounds_weights(x.inputs[0]):
                _halve_weights(x.inputs[0], scale)
            node.inputs[1] = scale
            y.dtype = np.dtype(np.float16)
            for cast in casts:
                redirect(cast.outputs[0], y)
    graph.cleanup().toposort()


def _half_readers(node: gs.Node) -> list[gs.Node]:
    return [each for each in node.outputs[0].outputs if each.op == "Cast" and each.attrs["to"] == TensorProto.FLOAT16]


def _half_scale(scale: gs.Tensor) -> gs.Constant | None:
    """None where FP16 would change it by more than its usual rounding."""
    if not isinstance(scale, gs.Constant) or scale.dtype != np.float32:
        return None
    values = constants.peek(scale)
    half = np.clip(values, _HALF.smallest_subnormal, _HALF.max).astype(np.float16)
    is_close = np.abs(half - values).max() <= values.max() * _HALF.eps
    return gs.Constant(scale.name + "/half", np.asarray(half)) if is_close else None


def _rounds_weights(node: gs.Node) -> bool:
    return node.op == _PAIR[0] and all(isinstance(x, gs.Constant) and x.dtype == np.float32 for x in node.inputs[:2])


def _halve_weights(node: gs.Node, half: gs.Constant) -> None:
    """Each keeps its level: rounding it to FP16 as it is could tip it over to the next."""
    weights, scale = node.inputs[:2]
    axis = node.attrs.get("axis", 1) % max(len(weights.shape), 1)
    is_int8 = node.outputs[0].dtype == np.int8
    shape = [-1 if index == axis and half.values.size > 1 else 1 for index in range(len(weights.shape))]

    def make() -> Array:
        levels = constants.peek(weights) / constants.peek(scale).reshape(shape)
        levels = np.clip(np.rint(levels), -128, 127) if is_int8 else levels
        return np.asarray(levels * half.values.reshape(shape), np.float16)

    node.inputs[0] = constants.deferred(node.outputs[0].name + "/half", weights.shape, np.float16, make)
    node.inputs[1] = half


def _as(constant: gs.Constant, dtype: type) -> Array:
    return constants.peek(constant).astype(dtype)
