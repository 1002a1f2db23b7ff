"""Sequences and optionals whose contents are known ahead, as PyTorch exports `unbind` and lists.

Whatever makes a sequence becomes a SequenceConstruct. Its readers then take the tensors themselves, and it goes.
"""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, given, length, require, values


def _elements(sequence: gs.Tensor) -> list[gs.Tensor]:
    require(sequence.inputs and sequence.inputs[0].op in ("SequenceConstruct", "SequenceEmpty"))
    return list(sequence.inputs[0].inputs)


def _position(node: gs.Node, index: int, default: int) -> int:
    return default if given(node, index) is None else int(values(node.inputs[index]).item())


def split_to_sequence(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    axis = node.attrs.get("axis", 0)
    sizes = np.array(1) if given(node, 1) is None else values(node.inputs[1])
    if not sizes.ndim:
        sizes = np.diff([*range(0, length(x, axis), int(sizes)), length(x, axis)])
    if ops.graph.opset >= 13:
        parts = ops.several("Split", len(sizes), x, ops.integers(*sizes), axis=axis)
    else:
        parts = ops.several("Split", len(sizes), x, split=sizes.tolist(), axis=axis)
    if given(node, 1) is None and not node.attrs.get("keepdims", 1):
        parts = [ops.along("Squeeze", part, [axis]) for part in parts]
    return ops("SequenceConstruct", *parts)


def insert(ops: Ops, node: gs.Node) -> Results:
    elements = _elements(node.inputs[0])
    elements.insert(_position(node, 2, len(elements)), node.inputs[1])
    return ops("SequenceConstruct", *elements)


def erase(ops: Ops, node: gs.Node) -> Results:
    elements = _elements(node.inputs[0])
    position = _position(node, 1, -1)
    require(len(elements) > 1 and -len(elements) <= position < len(elements))
    del elements[position]
    return ops("SequenceConstruct", *elements)


def element_at(_ops: Ops, node: gs.Node) -> Results:
    elements = _elements(node.inputs[0])
    position = _position(node, 1, 0)
    require(-len(elements) <= position < len(elements))
    return elements[position]


def count(ops: Ops, node: gs.Node) -> Results:
    return ops.constant(len(_elements(node.inputs[0])), np.int64)


def concatenate(ops: Ops, node: gs.Node) -> Results:
    elements = _elements(node.inputs[0])
    axis = node.attrs["axis"]
    if node.attrs.get("new_axis"):
        elements = [ops.along("Unsqueeze", element, [axis]) for element in elements]
    return ops("Concat", *elements, axis=axis)


def _content(node: gs.Node) -> gs.Tensor | None:
    optional = given(node, 0)
    if optional is not None and optional.inputs and optional.inputs[0].op == "Optional":
        return given(optional.inputs[0], 0)
    require(optional is None or optional.dtype is not None)  # a plain tensor
    return optional


def optional_element(_ops: Ops, node: gs.Node) -> Results:
    require(_content(node) is not None)
    return _content(node)


def has_element(ops: Ops, node: gs.Node) -> Results:
    return ops.constant(_content(node) is not None, bool)
