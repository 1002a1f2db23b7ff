"""Finds the places where rewrites fit a graph, and applies them there."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.ops import Ops, redirect
from ..graph.walk import all_tensors
from ..passes.lift_constants import lift_constants
from ..passes.opset import convert_opset
from ..passes.rewriting import Inapplicable, substitute
from .choices import UNFLATTENED_SOFTMAX, Change
from .rewrites import REWRITES
from .rewrites.folded_affine import FoldedAffine
from .rewrites.rewrite import Rewrite, producer

_FIRST_OPSET = 11  # in which Slice and Pad take their amounts as inputs
_LAST_AXIS_BY_DEFAULT = 13  # for Softmax

Sizes = Mapping[str, Sequence[int | None]]  # by input; None where the size varies


def site_of(node: gs.Node) -> str:
    """A place is known by a node's first result: a rewrite keeps that name, and a node need not have one."""
    return str(node.outputs[0].name)


def scope_of(site: str, rewrite: str) -> str:
    """What the names of the new nodes begin with."""
    return f"{site}/{rewrite.replace(' ', '_')}"


def name_nodes(graph: gs.Graph) -> None:
    """So that a profile can tell them apart."""
    ops = Ops(graph)
    seen = {""}
    for node in graph.nodes:
        if (node.name or "") in seen:
            node.name = ops.name(f"{node.op}_of_{site_of(node)}")
        seen.add(node.name)


def set_sizes(graph: gs.Graph, sizes: Sizes) -> None:
    """Gives the inputs those sizes, and infers what follows from them."""
    for x in graph.inputs:
        if x.shape is not None and x.name in sizes:
            x.shape = [size or declared for size, declared in zip(sizes[x.name], x.shape, strict=True)]
    types.infer(graph)


def restore_sizes(graph: gs.Graph, declared: Mapping[str, Sequence[int | str] | None]) -> None:
    """Gives the inputs and outputs the shapes that the model declares for them, as the engine's users know those."""
    for tensor in [*graph.inputs, *graph.outputs]:
        tensor.shape = declared.get(tensor.name, tensor.shape)


def declared_sizes(graph: gs.Graph) -> dict[str, Sequence[int | str] | None]:
    return {tensor.name: tensor.shape for tensor in [*graph.inputs, *graph.outputs]}


def flattens_softmax(graph: gs.Graph) -> bool:
    """Before opset 13, TensorRT flattens what a Softmax reads, and then no longer sees an attention around it."""
    shapes = (node.inputs[0].shape for node in graph.nodes if node.op == "Softmax")
    return graph.opset < _LAST_AXIS_BY_DEFAULT and any(shape is None or len(shape) > 2 for shape in shapes)


def tidy(graph: gs.Graph) -> None:
    """Takes out what exporters leave between the nodes that a rewrite looks for. No Softmax is flattened after it."""
    opset = _LAST_AXIS_BY_DEFAULT if any(node.op == "Softmax" for node in graph.nodes) else _FIRST_OPSET
    if graph.opset < opset:
        convert_opset(graph, opset)
    lift_constants(graph)
    types.infer(graph)
    kept = _read_elsewhere(graph)
    for node in graph.nodes:
        if (source := _passed_on(node)) is not None and site_of(node) not in kept:
            redirect(node.outputs[0], source)
        elif node.op == "Softmax" and graph.opset >= _LAST_AXIS_BY_DEFAULT:
            node.attrs.setdefault("axis", -1)
    graph.cleanup()
    apply(graph, FoldedAffine, [site for site, _ in matches(graph, FoldedAffine)])


def _passed_on(node: gs.Node) -> gs.Tensor | None:
    """What an Identity gives, or a Cast that only undoes the widening before it."""
    if node.op == "Identity":
        return node.inputs[0]
    before = producer(node.inputs[0]) if node.op == "Cast" else None
    if before is None or before.op != "Cast":
        return None
    kinds = [types.type_name(x) for x in (before.inputs[0], node.inputs[0], node.outputs[0])]
    return before.inputs[0] if kinds == ["float16", "float32", "float16"] else None


def matches(graph: gs.Graph, rewrite: type[Rewrite]) -> Iterator[tuple[str, Rewrite]]:
    """Each site where it fits, unless it would there replace the same nodes as at an earlier one."""
    seen = set()
    for node in graph.nodes if graph.opset >= _FIRST_OPSET else ():
        try:
            match = rewrite(node)
        except Inapplicable:
            continue
        nodes = frozenset(map(id, match.nodes))
        if nodes not in seen:
            seen.add(nodes)
            yield site_of(node), match


def apply(graph: gs.Graph, rewrite: type[Rewrite], sites: Iterable[str]) -> list[str]:
    """Returns the sites at which it fitted, when their turn came."""
    ops = Ops(graph)
    tensors = graph.tensors()
    order = {name: index for index, name in enumerate(tensors)}
    kept = _read_elsewhere(graph)
    done = []
    for site in sorted(filter(order.__contains__, sites), key=order.__getitem__):
        if not tensors[site].inputs:
            continue
        ops.scope = scope_of(site, rewrite.name)
        count = len(graph.nodes)
        try:
            replacements = rewrite(tensors[site].inputs[0]).build(ops)
        except Inapplicable:
            replacements = []
        added = graph.nodes[count:]
        replacements = [(old, new) for old, new in replacements if old.name]  # an optional result has no name
        replaced = [old.inputs[0] for old, _ in replacements]
        for old, new in replacements:
            ops.detach(old, "replaced")
            substitute(new, old)
        _unlink_unread([*replaced, *added], kept)
        done += [site] if replacements else []
    if done:
        graph.cleanup().toposort()
        types.infer(graph)
    return done


def apply_all(graph: gs.Graph, changes: Iterable[Change]) -> tuple[Change, ...]:
    """To a tidy graph. Returns them with only the sites at which they fitted."""
    done = []
    for change in changes:
        if change.rewrite == UNFLATTENED_SOFTMAX:
            done.append(change)
        elif sites := apply(graph, REWRITES[change.rewrite], change.sites):
            done.append(Change(change.rewrite, tuple(sites)))
    return tuple(done)


def _read_elsewhere(graph: gs.Graph) -> set[str]:
    """The tensors that are needed though no node of this graph reads them."""
    inner = (name for node in graph.nodes for subgraph in node.subgraphs() for name in all_tensors(subgraph))
    return {*(y.name for y in graph.outputs), *inner}


def _unlink_unread(nodes: list[gs.Node], kept: set[str]) -> None:
    """At once, since the next site's pattern counts readers, and cleaning the whole graph each time is slow."""
    while nodes:
        node = nodes.pop()
        if node.outputs and not any(y.outputs or y.name in kept for y in node.outputs):
            nodes += [x.inputs[0] for x in node.inputs if x.inputs]
            node.inputs = []
            node.outputs = []
