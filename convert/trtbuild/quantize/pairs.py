"""INT8 and FP8 as explicit, symmetric Q/DQ pairs on the inputs and weights of Conv, Gemm and MatMul.

That is the form that TensorRT 8 to 11 all fuse. Biases, and all other nodes, stay FP32 in the graph.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from onnx_graphsurgeon.ir.tensor import LazyValues

from ..graph import constants
from ..graph.constants import Array
from ..graph.ops import Ops, matching_nodes

FIRST_OPSET = {"int8": 13, "fp8": 19}
LARGEST = {"int8": 127.0, "fp8": 448.0}

_FP8_CHANNELS = 16  # TensorRT has FP8 convolutions only for multiples of this, ungrouped


def quantizable(graph: gs.Graph, precision: str, keep: Sequence[str]) -> list[gs.Node]:
    named = {id(node) for pattern in keep for node in matching_nodes(graph, pattern)}
    nodes = []
    for node in graph.nodes:
        if node.op not in ("Conv", "Gemm", "MatMul") or id(node) in named:
            continue
        x, weights = node.inputs[:2]
        if isinstance(x, gs.Constant) or not isinstance(weights, gs.Constant) or weights.dtype != np.float32:
            continue
        awkward = node.attrs.get("group", 1) > 1 or any(size % _FP8_CHANNELS for size in weights.shape[:2])
        if len(weights.shape) > 1 and not (precision == "fp8" and node.op == "Conv" and awkward):
            nodes.append(node)
    return nodes


def quantize(graph: gs.Graph, nodes: Sequence[gs.Node], precision: str, limits: Mapping[str, float]) -> None:
    """`limits` has, for the first input of each node, the magnitude that maps to the type's largest value."""
    ops = Ops(graph, precision)
    rounded: dict[str, gs.Variable] = {}
    for node in nodes:
        x, weights = node.inputs[:2]
        if x.name not in rounded:
            rounded[x.name] = _round_trip(ops, x, np.array(limits[x.name]), precision)
        values = np.abs(constants.peek(weights))
        if node.op == "Conv":  # TensorRT 8 cannot tell it from weights that are no longer a constant
            node.attrs.setdefault("kernel_shape", list(values.shape[2:]))
        if precision == "fp8":
            node.inputs[1] = _round_trip(ops, weights, values.max(), precision)
        else:
            axis = 0 if node.op == "Conv" or node.attrs.get("transB") else values.ndim - 1
            largest = values.max(tuple(other for other in range(values.ndim) if other != axis))
            node.inputs[1] = _round_trip(ops, weights, largest, precision, axis=axis)
        node.inputs[0] = rounded[x.name]
    # With its skip connection quantized too, TensorRT fuses a residual Add into the convolution before it.
    results = {node.outputs[0].name for node in nodes if node.op == "Conv"}
    for node in graph.nodes:
        if node.op == "Add" and any(x.name in results for x in node.inputs):
            node.inputs = [x if x.name in results else rounded.get(x.name, x) for x in node.inputs]
    graph.cleanup().toposort()


def _round_trip(ops: Ops, x: gs.Tensor, largest: Array, precision: str, **axis: int) -> gs.Variable:
    scale = ops.constant(np.maximum(largest, 1e-12) / LARGEST[precision])
    kind = onnx.TensorProto.INT8 if precision == "int8" else onnx.TensorProto.FLOAT8E4M3FN
    zeros = onnx.helper.make_tensor("", kind, scale.shape, bytes(scale.values.size), raw=True)
    zero = gs.Constant(ops.name("zero"), LazyValues(zeros))
    return ops("DequantizeLinear", ops("QuantizeLinear", x, scale, zero, **axis), scale, zero, **axis)
