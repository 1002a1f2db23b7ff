"""Runs a node in another type than its tensors have, between casts."""

from collections.abc import Collection
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...graph.types import type_name
from ..rewriting import Results, Rewrite, again, as_type, dtype_of, require
from .arithmetic import truncate

BYTES = ("uint8", "int8")
_OVERFLOWING = ("Add", "Sub", "Mul", "Neg", "Abs")
# Beyond those, the operators whose result in FP32 is the integer one
_EXACT = """ArgMax ArgMin Clip Concat DepthToSpace Equal Expand Flatten Gather GatherElements GatherND Greater
    GreaterOrEqual Identity Less LessOrEqual Max MaxPool Min NonZero Pad ReduceMax ReduceMin Relu Reshape
    ScatterElements ScatterND Shape Sign Size Slice SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unsqueeze
    Where"""


def _retyped(ops: Ops, node: gs.Node, narrow: Collection[str], wide: Any, first: int | None) -> list[gs.Variable]:
    inputs = [as_type(ops, x, wide) if type_name(x) in narrow else x for x in node.inputs[:first]]
    for y in node.outputs:
        require(not y.name or type_name(y))
    return again(ops, node, [*inputs, *node.inputs[len(inputs) :]])


def computing(narrow: Collection[str], wide: Any, *, first: int | None = None) -> Rewrite:
    """With `first`, only that many inputs are data, and one output; the others are indices."""

    def rewrite(ops: Ops, node: gs.Node) -> Results:
        results = _retyped(ops, node, narrow, wide, first)
        count = 0 if node.op.startswith("Arg") else first or len(results)
        pairs = enumerate(zip(results, node.outputs, strict=True))
        return [
            ops.cast(new, old.dtype) if at < count and type_name(old) in narrow else new for at, (new, old) in pairs
        ]

    return rewrite


def loss_in_fp32(ops: Ops, node: gs.Node) -> Results:
    """Before its definition is spelt out. In FP16 a likely class has a probability of 1, and so no loss."""
    require(type_name(node.inputs[0]) == "float16")
    return computing(["float16"], np.float32)(ops, node)


def bytes_in_float(ops: Ops, node: gs.Node) -> Results:
    require(node.op in (*_EXACT.split(), *_OVERFLOWING, "Div") and "reduction" not in node.attrs)
    require(all(producer.op != "QuantizeLinear" for x in node.inputs for producer in x.inputs))
    results = _retyped(ops, node, BYTES, np.float32, None)
    if node.op == "Div":
        results = [truncate(ops, ops("Mul", results[0], 1 + 2**-16))]  # a GPU's quotient may fall just short
    elif node.op in _OVERFLOWING:
        results = [_wrapped(ops, results[0], node.outputs[0])]
    pairs = zip(results, node.outputs, strict=True)
    return [ops.cast(new, dtype_of(old)) if type_name(old) in BYTES else new for new, old in pairs]


def _wrapped(ops: Ops, x: gs.Tensor, byte: gs.Tensor) -> gs.Variable:
    lowest = float(np.iinfo(dtype_of(byte)).min)
    return ops("Sub", x, ops("Mul", ops("Floor", ops("Mul", ops("Sub", x, lowest), 1 / 256)), 256.0))


def cast_through_float(ops: Ops, node: gs.Node) -> Results:
    """TensorRT casts bytes only to and from floating point."""
    x, y = node.inputs[0], node.outputs[0]
    wide = ops.cast(x, np.float32)
    return ops.cast(_wrapped(ops, wide, y) if type_name(y) in BYTES else wide, dtype_of(y))


def without_inner_bytes(ops: Ops, node: gs.Node) -> Results:
    """For a cast from bytes that were themselves cast: TensorRT has them only as inputs and outputs."""
    source = node.inputs[0].inputs[0].inputs[0]
    wide = as_type(ops, source, np.float32)
    whole = _wrapped(ops, wide, node.inputs[0]) if dtype_of(source).kind in "iu" else truncate(ops, wide)
    return ops.cast(whole, dtype_of(node.outputs[0]))


def cast_like(ops: Ops, node: gs.Node) -> Results:
    return ops.cast(node.inputs[0], dtype_of(node.inputs[1]))


def cast_to_bool(ops: Ops, node: gs.Node) -> Results:
    return ops("Not", ops("Equal", node.inputs[0], ops.constant(0, dtype_of(node.inputs[0]))))


def choose_bools(ops: Ops, node: gs.Node) -> Results:
    condition, if_true, if_false = node.inputs
    return ops("Or", ops("And", condition, if_true), ops("And", ops("Not", condition), if_false))
