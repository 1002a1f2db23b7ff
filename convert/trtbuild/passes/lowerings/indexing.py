"""Operators that pick values by position."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.ops import Ops
from ..rewriting import Results, again, as_type, dtype_of, given, length, like, rank, require, values


def size_along(ops: Ops, x: gs.Tensor, axis: int) -> gs.Tensor:
    if isinstance(x.shape[axis], int):
        return ops.constant(x.shape[axis], np.int64)
    return ops("Gather", ops("Shape", x), ops.constant(axis % rank(x), np.int64))


def positions(ops: Ops, x: gs.Tensor, axis: int) -> gs.Tensor:
    """0, 1, 2 and so on, along that axis of `x`."""
    spread = [-1, *[1] * (rank(x) - axis % rank(x) - 1)]
    if isinstance(x.shape[axis], int):
        return ops.constant(np.arange(x.shape[axis]).reshape(spread), np.int64)
    zero, one = (ops.constant(value, np.int64) for value in (0, 1))
    return ops("Reshape", ops("Range", zero, size_along(ops, x, axis), one), ops.integers(*spread))


def _from_start(ops: Ops, indices: gs.Tensor, size: gs.Tensor) -> gs.Variable:
    """A negative index counts from the end."""
    indices = as_type(ops, indices, np.int64)
    return ops("Where", ops("Less", indices, ops.constant(0, np.int64)), ops("Add", indices, size), indices)


def trilu(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    shift = given(node, 1)
    diagonals = ops("Sub", positions(ops, x, -1), positions(ops, x, -2))
    is_cut = ops("Less" if node.attrs.get("upper", 1) else "Greater", diagonals, shift or ops.constant(0, np.int64))
    return ops("Where", is_cut, like(ops, x, 0), x)


def eye_like(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    diagonals = ops("Sub", positions(ops, x, 1), positions(ops, x, 0))
    return ops.cast(ops("Equal", diagonals, ops.integers(node.attrs.get("k", 0))), dtype_of(node.outputs[0]))


def hardmax(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    axis = node.attrs.get("axis", -1 if ops.graph.opset >= 13 else 1)
    require(ops.graph.opset >= 13 or axis % rank(x) == rank(x) - 1)
    return ops.cast(ops("Equal", ops("ArgMax", x, axis=axis), positions(ops, x, axis)), dtype_of(x))


def one_hot(ops: Ops, node: gs.Node) -> Results:
    indices = node.inputs[0]
    depth = int(values(node.inputs[1]).item())
    axis = node.attrs.get("axis", -1) % (rank(indices) + 1)
    places = ops.constant(np.arange(depth).reshape(-1, *[1] * (rank(indices) - axis)), np.int64)
    chosen = ops.along("Unsqueeze", _from_start(ops, indices, ops.constant(depth, np.int64)), [axis])
    on_value, off_value = (ops.slice(node.inputs[2], 0, index, index + 1) for index in (1, 0))
    return ops("Where", ops("Equal", chosen, places), on_value, off_value)


def flat_element_indices(ops: Ops, node: gs.Node) -> gs.Tensor:
    data, indices = node.inputs[:2]
    flat: gs.Tensor = ops.constant(0, np.int64)
    for axis in range(rank(data)):
        size = size_along(ops, data, axis)
        is_indexed = axis == node.attrs.get("axis", 0) % rank(data)
        index = _from_start(ops, indices, size) if is_indexed else positions(ops, indices, axis)
        flat = ops("Add", ops("Mul", flat, size), index)
    return flat


def flat_nd_indices(ops: Ops, node: gs.Node) -> tuple[gs.Tensor, int]:
    """With the count of the data's axes that they stand for."""
    (data, indices) = node.inputs[:2]
    batch = node.attrs.get("batch_dims", 0)
    flat: gs.Tensor = ops.constant(0, np.int64)
    for axis in range(batch + length(indices, -1)):
        size = size_along(ops, data, axis)
        if axis < batch:
            index = positions(ops, indices, axis)
        else:
            index = _from_start(ops, ops.slice(indices, rank(indices) - 1, axis - batch, axis - batch + 1), size)
        flat = ops("Add", ops("Mul", flat, size), index)
    return flat, batch + length(indices, -1)


def gather_elements(ops: Ops, node: gs.Node) -> Results:
    return ops("Gather", ops("Reshape", node.inputs[0], ops.integers(-1)), flat_element_indices(ops, node))


def gather_nd(ops: Ops, node: gs.Node) -> Results:
    (flat, used) = flat_nd_indices(ops, node)
    (data, indices) = node.inputs
    rows = ops("Reshape", data, ops.integers(-1, *(length(data, axis) for axis in range(used, rank(data)))))
    return ops("Gather", rows, ops.along("Squeeze", flat, [rank(indices) - 1]))


def reverse_sequence(ops: Ops, node: gs.Node) -> Results:
    x, lengths = node.inputs
    time = node.attrs.get("time_axis", 0)
    batch = node.attrs.get("batch_axis", 1)
    ends = ops("Reshape", lengths, ops.integers(-1, *[1] * (rank(x) - batch - 1)))
    steps = positions(ops, x, time)
    mirrored = ops("Sub", ops("Sub", ends, ops.constant(1, np.int64)), steps)
    places = ops("Where", ops("Less", steps, ends), mirrored, steps)
    return ops("GatherElements", x, ops("Expand", places, ops("Shape", x)), axis=time)


def compress(ops: Ops, node: gs.Node) -> Results:
    x, condition = node.inputs
    if constants.as_constant(condition) is None:
        places: gs.Tensor = ops("Reshape", ops("NonZero", condition), ops.integers(-1))
    else:
        places = ops.constant(np.flatnonzero(values(condition)), np.int64)
    x = x if "axis" in node.attrs else ops("Reshape", x, ops.integers(-1))
    return ops("Gather", x, places, axis=node.attrs.get("axis", 0))


def running_total(ops: Ops, node: gs.Node) -> Results:
    """CumSum or CumProd, in steps that double."""
    x = y = node.inputs[0]
    axis = int(values(node.inputs[1]).item()) % rank(x)
    size = length(x, axis)
    (op, neutral) = ("Add", 0) if node.op == "CumSum" else ("Mul", 1)
    direction = 1 if node.attrs.get("reverse") else -1

    def shifted(source: gs.Tensor, distance: int) -> gs.Variable:
        places = np.arange(size) + direction * distance
        is_inside = ops.constant(((places >= 0) & (places < size)).reshape(-1, *[1] * (rank(x) - axis - 1)), np.int32)
        moved = ops("Gather", source, ops.integers(*places.clip(0, size - 1)), axis=axis)
        return ops("Where", ops("Greater", is_inside, ops.constant(0, np.int32)), moved, like(ops, x, neutral))

    for step in range((size - 1).bit_length()):
        y = ops(op, y, shifted(y, 1 << step))
    return shifted(y, 1) if node.attrs.get("exclusive") else y


def smallest_k(ops: Ops, node: gs.Node) -> Results:
    top, indices = again(ops, node, [ops("Neg", node.inputs[0]), *node.inputs[1:]], largest=None)
    return [ops("Neg", top), indices]


def last_extreme(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    axis = node.attrs.get("axis", 0)
    last = length(x, axis) - 1
    backwards = ops("Gather", x, ops.integers(*range(last, -1, -1)), axis=axis)
    return ops("Sub", ops.constant(last, np.int64), *again(ops, node, [backwards], select_last_index=None))


def gather_from_start(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    indices = values(node.inputs[1])
    size = size_along(ops, x, node.attrs.get("axis", 0) % rank(x))
    if isinstance(size, gs.Constant):
        return again(ops, node, [x, ops.constant(indices % values(size), np.int64)])
    offsets = ops("Mul", size, ops.constant(indices < 0, np.int64))
    return again(ops, node, [x, ops("Add", offsets, ops.constant(indices, np.int64))])
