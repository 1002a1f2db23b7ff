"""Makes a fixed batch size dynamic, and frees the Reshapes in which it is baked where that is provably right.

It is right when the Reshape's input has the batch as its first axis and its result has the same first dimension:
each sample's elements then stay in their own row. Any other Reshape is left, and fails by name before the build.
"""

import contextlib
from collections.abc import Iterator

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.ops import BATCH, Ops
from .lift_constants import lift_constants


def free_batch(graph: gs.Graph) -> None:
    lift_constants(graph)
    firsts = [tensor.shape[0] for tensor in graph.inputs if tensor.shape]
    batched = [tensor for tensor in graph.inputs if tensor.shape and tensor.shape[0] == firsts[0]]
    baked = firsts[0] if firsts and isinstance(firsts[0], int) else 1
    for tensor in batched:
        tensor.shape = [BATCH, *tensor.shape[1:]]
    ops = Ops(graph, "free_batch")
    while reshapes := [node for node in _traced(graph) if _is_candidate(node) and _is_freeable(node, baked)]:
        for node in reshapes:
            _free(ops, node)
        _free_ahead(ops, baked)
    graph.cleanup()


def _free_ahead(ops: Ops, baked: int) -> None:
    """A freed Reshape shows the batch axis only to the next. So all are freed on trial, and the unproven put back."""
    candidates = [n for n in ops.graph.nodes if _is_candidate(n) and constants.peek(n.inputs[1])[0] in (baked, -1)]
    before = {id(node): gs.Node(node.op, attrs=dict(node.attrs), inputs=list(node.inputs)) for node in candidates}
    for node in candidates:
        _free(ops, node)
    doubted: set[str] = set()
    for node in _traced(ops.graph):
        doubt = any(x.name in doubted for x in node.inputs) or (bool(doubted) and any(node.subgraphs()))
        if (old := before.get(id(node))) is not None:
            if doubt := doubt or not _is_freeable(old, baked):
                node.inputs[1] = old.inputs[1]
                node.attrs = old.attrs
            old.inputs.clear()
        doubted.update(y.name for y in node.outputs if doubt and y.name)


def _traced(graph: gs.Graph) -> list[gs.Node]:
    types.forget_shapes(graph)
    with _expands_as_sums(graph):
        types.infer(graph)
    return list(graph.nodes)


@contextlib.contextmanager
def _expands_as_sums(graph: gs.Graph) -> Iterator[None]:
    """Before opset 13, ONNX loses the sizes of Expand(x, Shape(y)). Add(x, y) has the same ones, and keeps them."""
    expands = [node for node in graph.nodes if node.op == "Expand"] if graph.opset < 13 else []
    shapes = [(node, node.inputs[1]) for node in expands if [each.op for each in node.inputs[1].inputs] == ["Shape"]]
    for node, shape in shapes:
        node.op = "Add"
        node.inputs[1] = shape.inputs[0].inputs[0]
    try:
        yield
    finally:
        for node, shape in shapes:
            node.op = "Expand"
            node.inputs[1] = shape


def _free(ops: Ops, node: gs.Node) -> None:
    node.inputs[1] = ops.integers(0, *constants.peek(node.inputs[1])[1:].tolist())
    node.attrs.pop("allowzero", None)


def _is_candidate(node: gs.Node) -> bool:
    return node.op == "Reshape" and isinstance(node.inputs[1], gs.Constant) and constants.peek(node.inputs[1]).size > 0


def _is_freeable(node: gs.Node, baked: int) -> bool:
    shape = node.inputs[0].shape
    target = constants.peek(node.inputs[1])
    if not shape or shape[0] != BATCH or (node.attrs.get("allowzero") and 0 in target):
        return False
    if target[0] == -1 and all(isinstance(size, int) for size in shape[1:]):  # right already, but it hides the axis
        return bool(np.prod(shape[1:]) == np.prod(target[1:]))
    return bool(target[0] == baked)
