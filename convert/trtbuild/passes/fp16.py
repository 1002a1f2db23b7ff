"""Converts a graph to FP16 or BF16, keeping the types of its inputs and outputs.

A node stays in FP32 if the recipe names it, if its operator has no FP16 form, if it computes only with shapes and
small constants, or if one of its tensors, constants or inner sums does not fit FP16. BF16 has the range of FP32.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.ops import Ops, matching_nodes

SUFFIX = "/fp16"

_LARGEST = float(np.finfo(np.float16).max)
_HEADROOM = 2  # other inputs reach further than the samples do
# TensorRT spells these out, and beyond this result the sum within overflows.
_LARGEST_RESULTS = {"ReduceL2": math.sqrt(_LARGEST / _HEADROOM), "ReduceLogSum": math.log(_LARGEST / _HEADROOM)}
_NEVER = ("Cast", "CastLike", "Constant", "ConstantOfShape", "Shape", "Size", "QuantizeLinear", "DequantizeLinear")
_COORDINATES = {"Resize": (1, 2), "RoiAlign": (1,), "Upsample": (1,)}


def convert_to_fp16(graph: gs.Graph, keep: Sequence[str] = (), ranges: Mapping[str, float] | None = None) -> list[str]:
    """Returns the names of the nodes that stay in FP32 because their values do not fit."""
    return _convert(graph, np.dtype(np.float16), keep, ranges)


def convert_to_bf16(graph: gs.Graph, keep: Sequence[str] = ()) -> None:
    """Weights stay in FP32 behind a Cast, which TensorRT folds, as ONNX Runtime and NumPy have no such type."""
    _convert(graph, np.dtype(ml_dtypes.bfloat16), keep, None)


def _convert(
    graph: gs.Graph, dtype: np.dtype[Any], keep: Sequence[str], ranges: Mapping[str, float] | None
) -> list[str]:
    is_fp16 = dtype == np.float16
    types.infer(graph)
    named = {id(node) for pattern in keep for node in matching_nodes(graph, pattern)}
    too_large = {name for name, value in (ranges or {}).items() if value * _HEADROOM > _LARGEST}
    ops = Ops(graph, "fp16")
    halves: dict[str, gs.Tensor] = {}
    data = {tensor.name for tensor in graph.inputs}
    overflowing = []

    def half(x: gs.Tensor) -> gs.Tensor:
        if x.name not in halves:
            halves[x.name] = _half_constant(x) if is_fp16 and isinstance(x, gs.Constant) else ops.cast(x, dtype)
        return halves[x.name]

    for node in list(graph.nodes):
        if node.op in ("Shape", "Size") or not (any(node.subgraphs()) or any(x.name in data for x in node.inputs)):
            continue
        data.update(y.name for y in node.outputs)
        inputs, outputs = _convertible(node, graph.opset)
        if not inputs or id(node) in named:
            continue
        tensors = [node.inputs[index] for index in inputs] + [node.outputs[index] for index in outputs]
        result = (ranges or {}).get(node.outputs[0].name, 0)
        is_large = result > _LARGEST_RESULTS.get(node.op, math.inf)
        if is_fp16 and (is_large or not all(_fits(x, too_large) for x in tensors)):
            overflowing.append(node.name or node.outputs[0].name)
            continue
        for index in inputs:
            node.inputs[index] = half(node.inputs[index])
        for index in outputs:
            y = node.outputs[index]
            node.outputs[index] = halves[y.name] = gs.Variable(y.name + SUFFIX, dtype, y.shape)
            ops.cast(halves[y.name], np.float32).inputs[0].outputs = [y]  # cleaned up unless something needs FP32
    graph.cleanup().toposort()
    return overflowing


def _half_constant(constant: gs.Constant) -> gs.Constant:
    return constants.deferred(
        constant.name + SUFFIX, constant.shape, np.float16, lambda: constants.peek(constant).astype(np.float16)
    )


def _fits(tensor: gs.Tensor, too_large: Collection[str]) -> bool:
    producer = tensor.inputs[0] if tensor.inputs else None
    if producer is not None and producer.op == "Constant" and isinstance(producer.attrs.get("value"), gs.Constant):
        tensor = producer.attrs["value"]
    if not isinstance(tensor, gs.Constant):
        return tensor.name not in too_large
    values = constants.peek(tensor)
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    vanishes = values.size == 1 and largest > 0 and np.float16(min(largest, 1)) == 0  # an epsilon
    return largest <= _LARGEST and not vanishes


def _convertible(node: gs.Node, opset: int) -> tuple[list[int], list[int]]:
    """The positions of the FP32 inputs and outputs that turn FP16 together."""
    if node.op in _NEVER or node.domain not in (None, "", "ai.onnx") or any(node.subgraphs()):
        return [], []
    if not onnx.defs.has(node.op) or any(x.dtype is None for x in [*node.inputs, *node.outputs] if x.name):
        return [], []
    schema = onnx.defs.get_schema(node.op, opset)
    capable = {c.type_param_str for c in schema.type_constraints if "tensor(float16)" in c.allowed_type_strs}

    def floats(tensors: Sequence[gs.Tensor], formal: Sequence[onnx.defs.OpSchema.FormalParameter]) -> dict[int, str]:
        kinds = {i: formal[min(i, len(formal) - 1)].type_str for i, x in enumerate(tensors) if x.dtype == np.float32}
        return {index: kind for index, kind in kinds.items() if kind in capable}

    inputs = floats(node.inputs, schema.inputs)
    coordinates = {inputs.pop(index) for index in _COORDINATES.get(node.op, ()) if index in inputs}
    if coordinates & set(inputs.values()):
        return [], []
    outputs = floats(node.outputs, schema.outputs)
    return list(inputs), [index for index, kind in outputs.items() if kind in inputs.values()]
