"""Replaces single nodes with others that give the same result, in a graph and in its branches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.constants import Array
from ..graph.ops import Ops, redirect
from ..graph.walk import all_graphs

Results: TypeAlias = gs.Tensor | Sequence[gs.Tensor]
Rewrite = Callable[[Ops, gs.Node], Results]  # adds nodes, and returns what takes the place of the node's outputs


class Inapplicable(Exception):
    """A rewrite needs something that this node lacks, such as a constant or a fixed shape."""


class Rewritten(NamedTuple):
    node: gs.Node  # no longer in the graph
    name: str
    replacements: list[gs.Node]


def name_of(node: gs.Node) -> str:
    return str(node.name or next((y.name for y in node.outputs if y.name), node.op))


def rewrite_nodes(graph: gs.Graph, rewrites_for: Callable[[gs.Node], Iterable[Rewrite]]) -> list[Rewritten]:
    """Each node gets the first of its rewrites that applies."""
    done = []
    ops = Ops(graph)
    for each in reversed(list(all_graphs(graph))):  # branches first, as a rewrite may move or drop their nodes
        each.opset = graph.opset
        ops.graph = each
        nodes = each.nodes
        each.nodes = []  # filled in order, as sorting recurses once for each node out of place
        for node in nodes:
            name = name_of(node)
            start = len(each.nodes)
            ops.scope = name
            if any(_apply(ops, node, rewrite) for rewrite in rewrites_for(node)):
                done.append(Rewritten(node, name, each.nodes[start:]))
            else:
                each.nodes.append(node)
    if done:
        graph.cleanup().toposort()
    return done


def _apply(ops: Ops, node: gs.Node, rewrite: Rewrite) -> bool:
    nodes = ops.graph.nodes
    start = len(ops.graph.nodes)
    try:
        made = rewrite(ops, node)
        results = [made] if isinstance(made, gs.Tensor) else list(made)
        require(not any(y.name and (y.outputs or y in ops.graph.outputs) for y in node.outputs[len(results) :]))
    except Inapplicable:
        for added in nodes[start:]:
            added.inputs.clear()
        del nodes[start:]
        return False
    outputs = list(node.outputs)
    fresh = {id(y) for added in nodes[start:] for y in added.outputs}
    node.inputs = []
    node.outputs = []
    for output, result in zip(outputs, results, strict=False):
        if not output.name:
            continue
        if isinstance(result, gs.Constant) and output not in ops.graph.outputs:
            constants.become(output, result)
        else:
            substitute(result if id(result) in fresh and result.inputs else ops("Identity", result), output)
    return True


def substitute(old: gs.Tensor, new: gs.Tensor) -> None:
    """Whatever writes or reads `old` takes `new` in its place."""
    for node in list(old.inputs):
        node.outputs = [new if y is old else y for y in node.outputs]
    redirect(old, new)


def require(condition: object) -> None:
    if not condition:
        raise Inapplicable


def given(node: gs.Node, index: int) -> gs.Tensor | None:
    """An optional input."""
    return node.inputs[index] if index < len(node.inputs) and node.inputs[index].name else None


def values(x: gs.Tensor | None) -> Array:
    constant = None if x is None else constants.as_constant(x)
    require(constant is not None)
    return constants.peek(constant)


def rank(x: gs.Tensor) -> int:
    require(x.shape is not None)
    return len(x.shape)


def length(x: gs.Tensor, axis: int) -> int:
    require(rank(x) and isinstance(x.shape[axis], int) and x.shape[axis] >= 0)
    return int(x.shape[axis])


def shape(x: gs.Tensor) -> list[int]:
    return [length(x, axis) for axis in range(rank(x))]


def dtype_of(x: gs.Tensor) -> np.dtype[Any]:
    require(types.type_name(x))
    return np.dtype(types.type_name(x))


def like(ops: Ops, x: gs.Tensor, value: Any) -> gs.Constant:
    """A constant of the type of `x`."""
    return ops.constant(value, dtype_of(x))


def as_type(ops: Ops, x: gs.Tensor, dtype: Any) -> gs.Tensor:
    if types.type_name(x) == np.dtype(dtype).name:
        return x
    if (constant := constants.as_constant(x)) is None:
        return ops.cast(x, dtype)
    return constants.deferred(ops.name("constant"), x.shape, dtype, lambda: constants.peek(constant).astype(dtype))


def again(
    ops: Ops, node: gs.Node, inputs: Sequence[gs.Tensor] | None = None, count: int = 0, **changes: Any
) -> list[gs.Variable]:
    """The same operator under the same name, with other inputs, fewer outputs or other attributes. None removes one."""
    attributes = {name: value for name, value in {**node.attrs, **changes}.items() if value is not None}
    outputs = ops.several(node.op, count or len(node.outputs), *(node.inputs if inputs is None else inputs))
    made = ops.graph.nodes[-1]
    made.name = node.name
    made.attrs = attributes
    made.domain = node.domain
    return outputs
