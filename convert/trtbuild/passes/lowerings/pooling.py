"""Pooling as a Gather of each window's positions and a reduction over them, one axis at a time."""

import math
from typing import NamedTuple

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import Ops
from ..rewriting import Results, again, given, length, like, rank, require, shape, values


class Taps(NamedTuple):
    """For one axis of a pooling: a row for each window."""

    places: Array  # a position in the padding stands for another one of its window
    is_inside: Array
    is_counted: Array  # inside, or in the padding that was asked for
    drops_a_window: bool  # `ceil_mode` would start the last one beyond the input


def taps_of(node: gs.Node) -> list[Taps]:
    kernel = node.attrs["kernel_shape"]
    mode = node.attrs.get("auto_pad", "NOTSET")
    axes = len(kernel)
    found = []
    for axis, width in enumerate(kernel):
        size = length(node.inputs[0], axis + 2)
        stride, step = (node.attrs.get(name, [1] * axes)[axis] for name in ("strides", "dilations"))
        span = (width - 1) * step + 1
        before, after = node.attrs.get("pads", [0] * 2 * axes)[axis::axes]
        if mode.startswith("SAME"):
            total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
            before = (total + (mode == "SAME_LOWER")) // 2
            after = total - before
        rounds_up = node.attrs.get("ceil_mode") and mode == "NOTSET"
        count = (math.ceil if rounds_up else math.floor)((size + before + after - span) / stride) + 1
        drops = bool(rounds_up and (count - 1) * stride >= size + before)
        places = np.arange(count - drops)[:, None] * stride + np.arange(width) * step - before
        inside = (places >= 0) & (places < size)
        stand_in = np.take_along_axis(places, inside.argmax(axis=1)[:, None], axis=1).clip(0, size - 1)
        found.append(Taps(np.where(inside, places, stand_in), inside, places < size + after, drops))
    return found


def gather(ops: Ops, x: gs.Tensor, axis: int, places: Array) -> gs.Variable:
    return ops("Gather", x, ops.constant(places, np.int64), axis=axis)


def weigh(ops: Ops, x: gs.Tensor, model: gs.Tensor, axis: int, places: Array, weights: Array) -> gs.Variable:
    """`model` has the type and the rank of `x`."""
    factors = like(ops, model, weights.reshape(*weights.shape, *[1] * (rank(model) - axis - 1)))
    return ops.reduce("ReduceSum", ops("Mul", gather(ops, x, axis, places), factors), [axis + 1])


def pool(ops: Ops, node: gs.Node) -> Results:
    x = y = node.inputs[0]
    p = node.attrs.get("p", 2)
    if node.op == "LpPool":
        y = ops("Pow", ops("Abs", x), like(ops, x, p))
    for axis, taps in enumerate(taps_of(node), 2):
        counted = taps.is_counted if node.attrs.get("count_include_pad") else taps.is_inside
        if node.op == "MaxPool":
            y = ops.reduce("ReduceMax", gather(ops, y, axis, taps.places), [axis + 1])
        else:
            divisor = counted.sum(axis=1, keepdims=True).clip(1) if node.op == "AveragePool" else 1
            y = weigh(ops, y, x, axis, taps.places, taps.is_inside / divisor)
    return ops("Pow", y, like(ops, x, 1 / p)) if node.op == "LpPool" else y


def max_pool_with_indices(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    batch, channels, *sizes = shape(x)
    area = math.prod(sizes)
    grid = np.arange(math.prod(sizes))
    tables = [grid.reshape(sizes), grid.reshape(sizes, order="F" if node.attrs.get("storage_order") else "C")]
    for axis, taps in enumerate(taps_of(node)):
        tables = [np.take(table, taps.places, axis=2 * axis) for table in tables]
    order = [*range(0, tables[0].ndim, 2), *range(1, tables[0].ndim, 2)]
    result = tables[0].shape[::2]
    places, numbers = (table.transpose(order).reshape(math.prod(result), -1) for table in tables)
    best = ops("ArgMax", gather(ops, ops.reshape(x, channels, area), 2, places), axis=3, keepdims=0)
    chosen = ops("Add", best, ops.constant(np.arange(len(places)) * places.shape[1], np.int64))
    planes = ops.constant(np.arange(batch * channels).reshape(batch, channels, 1) * area, np.int64)
    indices = ops("Add", ops("Gather", ops.constant(numbers.ravel(), np.int64), chosen), planes)
    return [*again(ops, node, count=1, storage_order=None), ops.reshape(indices, channels, *result)]


def max_unpool(ops: Ops, node: gs.Node) -> Results:
    (x, indices) = node.inputs[:2]
    kernel = np.array(node.attrs["kernel_shape"])
    strides = node.attrs.get("strides", 1)
    pads = np.reshape(node.attrs.get("pads", [0, 0]), (2, -1)).sum(axis=0)
    sizes = [*shape(x)[:2], *((np.array(shape(x)[2:]) - 1) * strides + kernel - pads)]
    sizes = sizes if given(node, 2) is None else list(values(node.inputs[2]))
    zeros = ops("Expand", like(ops, x, [0]), ops.integers(math.prod(sizes)))
    flat = (ops("Reshape", each, ops.integers(-1)) for each in (indices, x))
    return ops("Reshape", ops("ScatterElements", zeros, *flat), ops.integers(*sizes))


def col2im(ops: Ops, node: gs.Node) -> Results:
    """A transposed convolution whose kernels each hold a single 1."""
    x = node.inputs[0]
    image = values(node.inputs[1])
    block = values(node.inputs[2])
    count = int(block.prod())
    axes = len(block)
    require(axes <= 3)
    strides, steps = (np.array(node.attrs.get(name, [1] * axes)) for name in ("strides", "dilations"))
    pads = np.reshape(node.attrs.get("pads", [0] * 2 * axes), (2, axes))
    room = image + pads.sum(axis=0) - (block - 1) * steps - 1
    channels = length(x, 1) // count
    kernels = like(ops, x, np.tile(np.eye(count), (channels, 1)).reshape(-1, 1, *block))
    attributes = {"strides": strides, "dilations": steps, "pads": pads.ravel(), "output_padding": room % strides}
    columns = ops.reshape(x, channels * count, *(room // strides + 1))
    return ops("ConvTranspose", columns, kernels, group=channels, **{k: v.tolist() for k, v in attributes.items()})
