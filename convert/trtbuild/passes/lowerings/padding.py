"""Pad in the forms that older parsers take, or as Concat and Gather."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import END, Ops
from ..rewriting import Results, again, given, like, rank, require, values
from .pooling import gather


def pad_amounts(node: gs.Node) -> Array:
    """Before and after, for every axis."""
    pads = np.reshape(node.attrs["pads"] if "pads" in node.attrs else values(given(node, 1)), (2, -1))
    if given(node, 3) is None:
        return pads
    amounts = np.zeros((2, rank(node.inputs[0])), np.int64)
    amounts[:, values(node.inputs[3])] = pads
    return amounts


def pad_every_axis(ops: Ops, node: gs.Node) -> Results:
    return again(ops, node, [node.inputs[0], ops.integers(*pad_amounts(node).ravel()), *filter(None, [given(node, 2)])])


def pad_without_its_zero(ops: Ops, node: gs.Node) -> Results:
    require(given(node, 3) is None and (given(node, 2) is None or not values(node.inputs[2]).any()))
    return again(ops, node, node.inputs[:2])


def pad(ops: Ops, node: gs.Node) -> Results:
    y = node.inputs[0]
    amounts = pad_amounts(node)
    if node.attrs.get("mode", "constant") != "constant" and amounts.min() < 0:  # these crop first
        for axis, (before, after) in enumerate(amounts.clip(max=0).T.tolist()):
            y = ops.slice(y, axis, -before, after or END) if before or after else y
        return again(ops, node, [y, ops.integers(*amounts.clip(0).ravel())])
    for axis, (before, after) in enumerate(amounts.T.tolist()):
        if max(before, after) > 0:
            y = _lengthened(ops, node, y, np.arange(amounts.shape[1]) == axis, max(before, 0), max(after, 0))
        if min(before, after) < 0:
            y = ops.slice(y, axis, max(-before, 0), after if after < 0 else END)
    return y


def _lengthened(ops: Ops, node: gs.Node, y: gs.Tensor, is_axis: Array, before: int, after: int) -> gs.Variable:
    x = node.inputs[0]
    axis = int(is_axis.argmax())
    mode = node.attrs.get("mode", "constant")
    if mode == "constant":
        sides = [[_filling(ops, node, y, is_axis, count)] if count else [] for count in (before, after)]
    elif x.shape and isinstance(x.shape[axis], int):
        return gather(ops, y, axis, np.pad(np.arange(x.shape[axis]), (before, after), mode))
    else:
        places = {"edge": ([0] * before, [-1] * after), "wrap": (range(-before, 0), range(after))}
        ends = places.get(mode, (range(before, 0, -1), range(-2, -2 - after, -1)))
        sides = [[ops.slice(y, axis, at, at + 1 or END) for at in end] for end in ends]
    return ops("Concat", *sides[0], y, *sides[1], axis=axis)


def _filling(ops: Ops, node: gs.Node, y: gs.Tensor, is_axis: Array, count: int) -> gs.Variable:
    value = given(node, 2) or like(ops, node.inputs[0], node.attrs.get("value", 0))
    sizes = ops("Add", ops("Mul", ops("Shape", y), ops.integers(*~is_axis)), ops.integers(*is_axis * count))
    return ops("Expand", value, sizes)
