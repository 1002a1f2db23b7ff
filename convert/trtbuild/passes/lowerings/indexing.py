"""Operators that pick, place or cut values by position."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.ops import Ops
from ..rewriting import Results, again, as_type, dtype_of, given, length, like, rank, require, shape, values

_LARGEST_MASK = 1 << 24  # elements; a scatter that reduces compares every index with every position
_REDUCTIONS = {
    "add": ("Add", "ReduceSum", 0),
    "mul": ("Mul", "ReduceProd", 1),
    "max": ("Max", "ReduceMax", -math.inf),
    "min": ("Min", "ReduceMin", math.inf),
}


def _size(ops: Ops, x: gs.Tensor, axis: int) -> gs.Tensor:
    if isinstance(x.shape[axis], int):
        return ops.constant(x.shape[axis], np.int64)
    return ops("Gather", ops("Shape", x), ops.constant(axis % rank(x), np.int64))


def _positions(ops: Ops, x: gs.Tensor, axis: int) -> gs.Tensor:
    """0, 1, 2 and so on, along that axis of `x`."""
    spread = [-1, *[1] * (rank(x) - axis % rank(x) - 1)]
    if isinstance(x.shape[axis], int):
        return ops.constant(np.arange(x.shape[axis]).reshape(spread), np.int64)
    zero, one = (ops.constant(value, np.int64) for value in (0, 1))
    return ops("Reshape", ops("Range", zero, _size(ops, x, axis), one), ops.integers(*spread))


def _from_start(ops: Ops, indices: gs.Tensor, size: gs.Tensor) -> gs.Variable:
    """A negative index counts from the end."""
    indices = as_type(ops, indices, np.int64)
    return ops("Where", ops("Less", indices, ops.constant(0, np.int64)), ops("Add", indices, size), indices)


def trilu(ops: Ops, node: gs.Node) -> Results:
    x, shift = node.inputs[0], given(node, 1)
    diagonals = ops("Sub", _positions(ops, x, -1), _positions(ops, x, -2))
    is_cut = ops("Less" if node.attrs.get("upper", 1) else "Greater", diagonals, shift or ops.constant(0, np.int64))
    return ops("Where", is_cut, like(ops, x, 0), x)


def eye_like(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    diagonals = ops("Sub", _positions(ops, x, 1), _positions(ops, x, 0))
    return ops.cast(ops("Equal", diagonals, ops.integers(node.attrs.get("k", 0))), dtype_of(node.outputs[0]))


def hardmax(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    axis = node.attrs.get("axis", -1 if ops.graph.opset >= 13 else 1)
    require(ops.graph.opset >= 13 or axis % rank(x) == rank(x) - 1)
    return ops.cast(ops("Equal", ops("ArgMax", x, axis=axis), _positions(ops, x, axis)), dtype_of(x))


def one_hot(ops: Ops, node: gs.Node) -> Results:
    indices, depth = node.inputs[0], int(values(node.inputs[1]).item())
    axis = node.attrs.get("axis", -1) % (rank(indices) + 1)
    places = ops.constant(np.arange(depth).reshape(-1, *[1] * (rank(indices) - axis)), np.int64)
    chosen = ops.along("Unsqueeze", _from_start(ops, indices, ops.constant(depth, np.int64)), [axis])
    on_value, off_value = (ops.slice(node.inputs[2], 0, index, index + 1) for index in (1, 0))
    return ops("Where", ops("Equal", chosen, places), on_value, off_value)


def _flat_element_indices(ops: Ops, node: gs.Node) -> gs.Tensor:
    data, indices = node.inputs[:2]
    flat: gs.Tensor = ops.constant(0, np.int64)
    for axis in range(rank(data)):
        size, is_indexed = _size(ops, data, axis), axis == node.attrs.get("axis", 0) % rank(data)
        index = _from_start(ops, indices, size) if is_indexed else _positions(ops, indices, axis)
        flat = ops("Add", ops("Mul", flat, size), index)
    return flat


def _flat_nd_indices(ops: Ops, node: gs.Node) -> tuple[gs.Tensor, int]:
    """With the count of the data's axes that they stand for."""
    (data, indices), batch = node.inputs[:2], node.attrs.get("batch_dims", 0)
    flat: gs.Tensor = ops.constant(0, np.int64)
    for axis in range(batch + length(indices, -1)):
        size = _size(ops, data, axis)
        if axis < batch:
            index = _positions(ops, indices, axis)
        else:
            index = _from_start(ops, ops.slice(indices, rank(indices) - 1, axis - batch, axis - batch + 1), size)
        flat = ops("Add", ops("Mul", flat, size), index)
    return flat, batch + length(indices, -1)


def gather_elements(ops: Ops, node: gs.Node) -> Results:
    return ops("Gather", ops("Reshape", node.inputs[0], ops.integers(-1)), _flat_element_indices(ops, node))


def gather_nd(ops: Ops, node: gs.Node) -> Results:
    (flat, used), (data, indices) = _flat_nd_indices(ops, node), node.inputs
    rows = ops("Reshape", data, ops.integers(-1, *(length(data, axis) for axis in range(used, rank(data)))))
    return ops("Gather", rows, ops.along("Squeeze", flat, [rank(indices) - 1]))


def scatter_to_fixed_places(ops: Ops, node: gs.Node) -> Results:
    """As PyTorch exports an assignment to a slice. Each result is then a Gather from the data or the updates."""
    data, indices, updates = node.inputs[0], values(node.inputs[1]), node.inputs[2]
    require(node.attrs.get("reduction", "none") == "none")
    sources = np.arange(math.prod(shape(data))).reshape(shape(data))
    if node.op == "ScatterND":
        places = tuple(np.moveaxis(indices, -1, 0))
    else:
        axis = node.attrs.get("axis", 0) % rank(data)
        places = tuple(indices if at == axis else grid for at, grid in enumerate(np.indices(indices.shape)))
    sources[places] = sources.size + np.arange(sources[places].size).reshape(sources[places].shape)
    both = ops("Concat", *(ops("Reshape", x, ops.integers(-1)) for x in (data, updates)), axis=0)
    return ops("Gather", both, ops.constant(sources, np.int32))


def scatter_reducing(ops: Ops, node: gs.Node) -> Results:
    (data, _, updates), sizes = node.inputs, shape(node.inputs[0])
    require(node.attrs.get("reduction") in _REDUCTIONS)
    combine, reduction, neutral = _REDUCTIONS[node.attrs["reduction"]]
    flat, used = (
        _flat_nd_indices(ops, node) if node.op == "ScatterND" else (_flat_element_indices(ops, node), len(sizes))
    )
    places, row = math.prod(sizes[:used]), math.prod(sizes[used:])
    require(math.prod(shape(updates)) * places <= _LARGEST_MASK)
    if dtype_of(data).kind in "iu":
        neutral = np.clip(neutral, -(2**31), 2**31 - 1)
    every_place = ops.constant(np.arange(places).reshape(1, -1, 1), np.int64)
    is_here = ops("Equal", ops("Reshape", flat, ops.integers(-1, 1, 1)), every_place)
    spread = ops("Where", is_here, ops("Reshape", updates, ops.integers(-1, 1, row)), like(ops, data, neutral))
    return ops(combine, data, ops("Reshape", ops.reduce(reduction, spread, [0]), ops.integers(*sizes)))


def compress(ops: Ops, node: gs.Node) -> Results:
    x, condition = node.inputs
    if constants.as_constant(condition) is None:
        places = ops("Reshape", ops("NonZero", condition), ops.integers(-1))
    else:
        places = ops.constant(np.flatnonzero(values(condition)), np.int64)
    x = x if "axis" in node.attrs else ops("Reshape", x, ops.integers(-1))
    return ops("Gather", x, places, axis=node.attrs.get("axis", 0))


def running_total(ops: Ops, node: gs.Node) -> Results:
    """CumSum or CumProd, in steps that double."""
    x = y = node.inputs[0]
    axis = int(values(node.inputs[1]).item()) % rank(x)
    size, (op, neutral) = length(x, axis), ("Add", 0) if node.op == "CumSum" else ("Mul", 1)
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
    x, axis = node.inputs[0], node.attrs.get("axis", 0)
    last = length(x, axis) - 1
    backwards = ops("Gather", x, ops.integers(*range(last, -1, -1)), axis=axis)
    return ops("Sub", ops.constant(last, np.int64), *again(ops, node, [backwards], select_last_index=None))


def part_of_shape(ops: Ops, node: gs.Node) -> Results:
    axes = range(rank(node.inputs[0]))[node.attrs.get("start", 0) : node.attrs.get("end")]
    return ops.slice(ops("Shape", node.inputs[0]), 0, axes.start, max(axes.start, axes.stop))


def split_by_sizes(ops: Ops, node: gs.Node) -> Results:
    """With `num_outputs`, the last part is the shorter one."""
    x, count, axis = node.inputs[0], len(node.outputs), node.attrs.get("axis", 0)
    if rank(x) and isinstance(size := x.shape[axis], int):
        part = -(-size // count)
        sizes: gs.Tensor = ops.integers(*[part] * (count - 1), size - part * (count - 1))
    else:
        whole = _size(ops, x, axis)
        rounded = ops("Div", ops("Add", whole, ops.integers(count - 1)), ops.integers(count))
        sizes = ops(
            "Concat", *[rounded] * (count - 1), ops("Sub", whole, ops("Mul", rounded, ops.integers(count - 1))), axis=0
        )
    return again(ops, node, [x, sizes], num_outputs=None)


def split_by_slices(ops: Ops, node: gs.Node) -> Results:
    (x, sizes), parts = node.inputs, []
    start: gs.Tensor = ops.integers(0)
    for index in range(len(node.outputs)):
        end = ops("Add", start, ops.slice(sizes, 0, index, index + 1))
        parts.append(ops("Slice", x, start, end, ops.integers(node.attrs.get("axis", 0))))
        start = end
    return parts


def slice_with_every_input(ops: Ops, node: gs.Node) -> Results:
    count = length(node.inputs[1], 0)
    defaults = (like(ops, node.inputs[1], numbers) for numbers in (np.arange(count), np.ones(count)))
    return again(ops, node, [*node.inputs[:3], *(given(node, n) or each for n, each in enumerate(defaults, 3))])


def plain_constant(ops: Ops, node: gs.Node) -> Results:
    ((name, value),) = node.attrs.items()
    return ops.constant(value, np.int64 if "int" in name else np.float32)


def tensor_scatter(ops: Ops, node: gs.Node) -> Results:
    cache, update = node.inputs[:2]
    axis, zero = node.attrs.get("axis", -2) % rank(cache), ops.constant(0, np.int64)
    offsets = _positions(ops, cache, axis)
    if given(node, 2) is not None:
        offsets = ops("Sub", offsets, ops("Reshape", node.inputs[2], ops.integers(-1, *[1] * (rank(cache) - 1))))
    if node.attrs.get("mode") == "circular":
        offsets = ops("Mod", offsets, _size(ops, cache, axis))
    nearest = ops("Min", ops("Max", offsets, zero), ops("Sub", _size(ops, update, axis), ops.constant(1, np.int64)))
    spread = ops("GatherElements", update, ops("Expand", nearest, ops("Shape", cache)), axis=axis)
    return ops("Where", ops("Equal", nearest, offsets), spread, cache)
