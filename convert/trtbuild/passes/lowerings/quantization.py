"""QuantizeLinear and DequantizeLinear as TensorRT's parsers want them."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.constants import Array
from ...graph.ops import Ops
from ...graph.types import type_name
from ..rewriting import Results, again, dtype_of, given, rank, require, shape, values

_MOVING = ("Flatten", "Gather", "Identity", "MaxPool", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze")


def quantized_type(node: gs.Node) -> str:
    return type_name(node.outputs[0] if node.op == "QuantizeLinear" else node.inputs[0])


def dequantized_constant(ops: Ops, node: gs.Node) -> Results:
    """For what TensorRT cannot dequantize itself, such as the int32 bias that ONNX Runtime's quantizer writes."""
    weights = constants.as_constant(node.inputs[0])
    scale = values(node.inputs[1])
    require(node.op == "DequantizeLinear" and weights is not None and not node.attrs.get("block_size"))
    zero = np.zeros(()) if given(node, 2) is None else values(node.inputs[2])
    axes = rank(weights)
    dtype = dtype_of(node.outputs[0])
    spread = [-1 if scale.size > 1 and axis == node.attrs.get("axis", 1) % axes else 1 for axis in range(axes)]

    def make() -> Array:
        whole = constants.peek(weights).astype(np.float64) - zero.astype(np.float64).reshape(
            spread if zero.ndim else ()
        )
        return np.asarray(whole * scale.astype(np.float64).reshape(spread), dtype)

    return constants.deferred(ops.name("constant"), shape(weights), dtype, make)


def explicit(ops: Ops, node: gs.Node) -> Results:
    """With the zero point and the axis that ONNX lets a node leave out."""
    x, scale = node.inputs[:2]
    zero = given(node, 2) or ops.constant(np.zeros(shape(scale)), np.dtype(quantized_type(node) or "uint8"))
    axis = node.attrs.get("axis", 1) if ops.graph.opset >= 13 and np.prod(shape(scale)) > 1 else None
    return again(ops, node, [x, scale, zero], axis=axis, output_dtype=None)


def between_pairs(ops: Ops, node: gs.Node) -> Results:
    """A node that only moves quantized values works on dequantized ones, which TensorRT fuses again."""
    (x, *rest) = node.inputs
    producers = node.inputs[0].inputs
    require(node.op in _MOVING and producers and producers[0].op == "QuantizeLinear")
    grid = producers[0].inputs[1:]
    require(len(grid) == 2 and values(grid[0]).size == 1)
    return [ops("QuantizeLinear", y, *grid) for y in again(ops, node, [ops("DequantizeLinear", x, *grid), *rest])]
