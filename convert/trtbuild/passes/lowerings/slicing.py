"""Shape, Slice, Split and Constant in the forms that older parsers read."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, given, length, like, rank
from .indexing import size_along


def part_of_shape(ops: Ops, node: gs.Node) -> Results:
    axes = range(rank(node.inputs[0]))[node.attrs.get("start", 0) : node.attrs.get("end")]
    return ops.slice(ops("Shape", node.inputs[0]), 0, axes.start, max(axes.start, axes.stop))


def split_by_sizes(ops: Ops, node: gs.Node) -> Results:
    """With `num_outputs`, the last part is the shorter one."""
    x = node.inputs[0]
    count = len(node.outputs)
    axis = node.attrs.get("axis", 0)
    if rank(x) and isinstance(size := x.shape[axis], int):
        part = -(-size // count)
        sizes: gs.Tensor = ops.integers(*[part] * (count - 1), size - part * (count - 1))
    else:
        whole = size_along(ops, x, axis)
        rounded = ops("Div", ops("Add", whole, ops.integers(count - 1)), ops.integers(count))
        sizes = ops(
            "Concat", *[rounded] * (count - 1), ops("Sub", whole, ops("Mul", rounded, ops.integers(count - 1))), axis=0
        )
    return again(ops, node, [x, sizes], num_outputs=None)


def split_by_slices(ops: Ops, node: gs.Node) -> Results:
    (x, sizes) = node.inputs
    parts = []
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
