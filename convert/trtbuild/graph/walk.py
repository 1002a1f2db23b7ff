"""A graph together with the graphs inside its If, Loop and Scan nodes."""

from collections.abc import Iterable, Iterator

import onnx_graphsurgeon as gs


def all_graphs(graph: gs.Graph) -> Iterator[gs.Graph]:
    yield graph
    for node in graph.nodes:
        for inner in node.subgraphs():
            yield from all_graphs(inner)


def all_nodes(graph: gs.Graph) -> Iterator[gs.Node]:
    for node in graph.nodes:
        yield node
        for inner in node.subgraphs():
            yield from all_nodes(inner)


def all_tensors(graph: gs.Graph) -> dict[str, gs.Tensor]:
    return {name: tensor for each in all_graphs(graph) for name, tensor in each.tensors().items()}


def downstream(graph: gs.Graph, names: Iterable[str]) -> set[str]:
    """`names` and all made from them, also by a node that reads one only inside a subgraph."""
    found = set(names)
    for node in graph.nodes:
        within = (name for inner in node.subgraphs() for name in all_tensors(inner))
        if any(x.name in found for x in node.inputs) or not found.isdisjoint(within):
            found.update(y.name for y in node.outputs)
    return found


def make_names_unique(graph: gs.Graph) -> None:
    """Two branches may each have a tensor of one name. Then `all_tensors` would lose one, and TensorRT mix them up."""
    if not any(graph.subgraphs()):
        return
    taken = set(all_tensors(graph))
    seen: dict[str, gs.Tensor] = {}
    for each in all_graphs(graph):
        for name, tensor in each.tensors().items():
            if seen.setdefault(name, tensor) is not tensor:
                while tensor.name in taken:
                    tensor.name += "_"
                taken.add(tensor.name)
                seen[tensor.name] = tensor
