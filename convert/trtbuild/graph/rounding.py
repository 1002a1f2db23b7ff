"""Prepares a reduced-precision graph for ONNX Runtime, so that the CPU rounds where the engine will."""

import functools
import math

import numpy as np
import onnx_graphsurgeon as gs

from . import constants, types
from .constants import Array
from .ops import Ops

_MOST_DEQUANTIZED = 100_000_000  # weights


def round_explicitly(graph: gs.Graph) -> bool:
    """Computes each 16-bit node in FP32 between casts. Left alone, ONNX Runtime drops the rounding and the overflow."""
    if not any(_is_half(tensor) for tensor in graph.tensors().values()):
        return False
    types.infer(graph)
    ops = Ops(graph, "rounding")
    for node in list(graph.nodes):
        if node.op in ("Cast", "CastLike", "Constant", "ConstantOfShape") or node.domain or any(node.subgraphs()):
            continue
        if not any(map(_is_half, node.inputs)):
            continue
        node.inputs = [_widened(ops, x) if _is_half(x) else x for x in node.inputs]
        for y in list(filter(_is_half, node.outputs)):
            ops.cast(ops.detach(y, "exact"), y.dtype).inputs[0].outputs = [y]
    graph.cleanup().toposort()
    return True


def _widened(ops: Ops, x: gs.Tensor) -> gs.Tensor:
    """A quantized layer multiplies the levels themselves, so what it reads is not rounded to FP16 as well."""
    source = x.inputs[0].inputs[0] if x.inputs and x.inputs[0].op == "Cast" else x
    is_dequantized = source.inputs and source.inputs[0].op == "DequantizeLinear" and source.dtype == np.float32
    return source if is_dequantized else ops.cast(x, np.float32)


def _is_half(tensor: gs.Tensor) -> bool:
    return types.type_name(tensor) in ("float16", "bfloat16")


def quantize_weights(graph: gs.Graph) -> None:
    """Rounds INT8 weights once. ONNX Runtime would do it for every sample, from a second FP32 copy of the model."""
    outputs = {tensor.name for tensor in graph.outputs}
    folded = set()
    for node in graph.nodes:
        is_inner = all(y.outputs and y.name not in outputs for y in node.outputs)
        if node.op == "QuantizeLinear" and is_inner and _is_plain(node, np.float32):
            (weights, scale, zero) = node.inputs
            result = node.outputs[0]
            make = functools.partial(_to_int8, weights, scale, zero, node.attrs.get("axis", 1))
            constants.become(result, constants.deferred(result.name, weights.shape, np.int8, make))
            node.inputs.clear()
            folded.add(id(node))
    graph.nodes = [node for node in graph.nodes if id(node) not in folded]
    _dequantize_weights(graph, outputs)


def _dequantize_weights(graph: gs.Graph, outputs: set[str]) -> None:
    """That halves the time of a run. A large model does without, as its weights take four times the memory."""
    nodes = [
        node
        for node in graph.nodes
        if node.op == "DequantizeLinear" and node.outputs[0].name not in outputs and _is_plain(node, np.int8)
    ]
    if sum(math.prod(node.inputs[0].shape) for node in nodes) <= _MOST_DEQUANTIZED:
        for node in nodes:
            (levels, scale, zero) = node.inputs
            result = node.outputs[0]
            make = functools.partial(_from_int8, levels, scale, zero, node.attrs.get("axis", 1))
            constants.become(result, constants.deferred(result.name, levels.shape, np.float32, make))
            node.inputs.clear()
        graph.nodes = [node for node in graph.nodes if node.outputs]


def _is_plain(node: gs.Node, first: type) -> bool:
    kinds = [x.dtype if isinstance(x, gs.Constant) and constants.is_plain(x.dtype) else object for x in node.inputs]
    return kinds == [first, np.float32, np.int8] and not node.domain and node.attrs.keys() <= {"axis"}


def _operands(given: gs.Constant, scale: gs.Constant, zero: gs.Constant, axis: int) -> tuple[Array, Array, Array]:
    values, step, offset = map(constants.peek, (given, scale, zero))
    shape = [-1 if step.size > 1 and index == axis % values.ndim else 1 for index in range(values.ndim)]
    return values, step.reshape(shape), offset.reshape(shape)


def _to_int8(weights: gs.Constant, scale: gs.Constant, zero: gs.Constant, axis: int) -> Array:
    values, step, offset = _operands(weights, scale, zero, axis)
    return np.asarray(np.clip(np.rint(values / step) + offset, -128, 127), np.int8)


def _from_int8(levels: gs.Constant, scale: gs.Constant, zero: gs.Constant, axis: int) -> Array:
    values, step, offset = _operands(levels, scale, zero, axis)
    return np.asarray((values.astype(np.float32) - offset) * step)
