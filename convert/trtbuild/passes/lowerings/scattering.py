"""Scatters as gathers, or as masks."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.ops import Ops
from ..rewriting import Results, dtype_of, given, like, rank, require, shape, values
from .indexing import flat_element_indices, flat_nd_indices, positions, size_along

_LARGEST_MASK = 1 << 24  # elements; every index is compared with every position
_REDUCTIONS = {
    "none": ("", "ReduceMax", -math.inf),  # of two updates to one place, either may win
    "add": ("Add", "ReduceSum", 0),
    "mul": ("Mul", "ReduceProd", 1),
    "max": ("Max", "ReduceMax", -math.inf),
    "min": ("Min", "ReduceMin", math.inf),
}


def scatter(ops: Ops, node: gs.Node) -> Results:
    is_fixed = node.attrs.get("reduction", "none") == "none" and constants.as_constant(node.inputs[1]) is not None
    return (_to_fixed_places if is_fixed else _by_mask)(ops, node)


def _to_fixed_places(ops: Ops, node: gs.Node) -> Results:
    """As PyTorch exports an assignment to a slice. Each result is then a Gather from the data or the updates."""
    data = node.inputs[0]
    indices = values(node.inputs[1])
    updates = node.inputs[2]
    sources = np.arange(math.prod(shape(data))).reshape(shape(data))
    if node.op == "ScatterND":
        places = tuple(np.moveaxis(indices, -1, 0))
    else:
        axis = node.attrs.get("axis", 0) % rank(data)
        places = tuple(indices if at == axis else grid for at, grid in enumerate(np.indices(indices.shape)))
    sources[places] = sources.size + np.arange(sources[places].size).reshape(sources[places].shape)
    both = ops("Concat", *(ops("Reshape", x, ops.integers(-1)) for x in (data, updates)), axis=0)
    return ops("Gather", both, ops.constant(sources, np.int32))


def _by_mask(ops: Ops, node: gs.Node) -> Results:
    (data, _, updates) = node.inputs
    sizes = shape(node.inputs[0])
    kind = node.attrs.get("reduction", "none")
    require(kind in _REDUCTIONS and dtype_of(data).kind != "b")
    combine, reduction, neutral = _REDUCTIONS[kind]
    flat, used = flat_nd_indices(ops, node) if node.op == "ScatterND" else (flat_element_indices(ops, node), len(sizes))
    places = math.prod(sizes[:used])
    row = math.prod(sizes[used:])
    require(math.prod(shape(updates)) * places <= _LARGEST_MASK)
    if dtype_of(data).kind in "iu":
        neutral = np.clip(neutral, -(2**31), 2**31 - 1)
    every_place = ops.constant(np.arange(places).reshape(1, -1, 1), np.int64)
    is_here = ops("Equal", ops("Reshape", flat, ops.integers(-1, 1, 1)), every_place)
    spread = ops("Where", is_here, ops("Reshape", updates, ops.integers(-1, 1, row)), like(ops, data, neutral))
    arriving = ops("Reshape", ops.reduce(reduction, spread, [0]), ops.integers(*sizes))
    if kind != "none":
        return ops(combine, data, arriving)
    hits = ops.reduce("ReduceMax", ops.cast(is_here, np.float32), [0])
    is_hit = ops("Greater", ops("Reshape", hits, ops.integers(*sizes[:used], *[1] * (len(sizes) - used))), 0.0)
    return ops("Where", is_hit, arriving, data)


def tensor_scatter(ops: Ops, node: gs.Node) -> Results:
    cache, update = node.inputs[:2]
    axis = node.attrs.get("axis", -2) % rank(cache)
    zero = ops.constant(0, np.int64)
    offsets = positions(ops, cache, axis)
    if given(node, 2) is not None:
        offsets = ops("Sub", offsets, ops("Reshape", node.inputs[2], ops.integers(-1, *[1] * (rank(cache) - 1))))
    if node.attrs.get("mode") == "circular":
        offsets = ops("Mod", offsets, size_along(ops, cache, axis))
    nearest = ops(
        "Min", ops("Max", offsets, zero), ops("Sub", size_along(ops, update, axis), ops.constant(1, np.int64))
    )
    spread = ops("GatherElements", update, ops("Expand", nearest, ops("Shape", cache)), axis=axis)
    return ops("Where", ops("Equal", nearest, offsets), spread, cache)
