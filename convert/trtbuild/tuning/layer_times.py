"""Maps the times of TensorRT's layers back to the nodes of the graph."""

import re
from collections import defaultdict
from collections.abc import Iterable

import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..quantize.layers import all_layers

# TensorRT 8 names a layer for its nodes, as in "PWN(Sigmoid_1, Mul_2)" or "Conv_3 + Relu_4 || Conv_5".
_SEPARATORS = re.compile(r" \+ | \|\| |PWN\(|, |\)|(?:Input|Output) Tensor \d+ to | copy$|_myl\d+_\d+$")
_COMPILED_RANGE = re.compile(r"ForeignNode\[(.*?)\.\.\.(.*?)\]")  # the first and the last of its nodes


def node_times(graph: gs.Graph, layers: Iterable[Json]) -> dict[str, float]:
    """Milliseconds by node name. A layer's time is shared evenly among its nodes, and a reformat counts as theirs.

    Layers that name no node, as fused ones may not, count for the nodes between their neighbours.
    """
    order = [str(node.name) for node in graph.nodes]
    places = _places(graph)
    times: dict[str, float] = defaultdict(float)
    previous = 0
    unclaimed = 0.0
    for layer in layers:
        own = _places_of(layer, places)
        if not own:
            unclaimed += layer["ms"]
            continue
        between = range(min(previous, min(own)), max(previous, min(own)) + 1)
        for indices, ms in ((own, layer["ms"]), (between, unclaimed)):
            for index in indices if ms else ():
                times[order[index]] += ms / len(indices)
        previous = max(own)
        unclaimed = 0.0
    for name in order[previous:] if unclaimed else ():
        times[name] += unclaimed / len(order[previous:])
    return dict(times)


def _places(graph: gs.Graph) -> dict[str, int]:
    """A layer may be named for a node, or for its result."""
    results = {y.name: index for index, node in enumerate(graph.nodes) for y in node.outputs}
    results |= {f"node_of_{name}": index for name, index in results.items()}
    return results | {node.name: index for index, node in enumerate(graph.nodes)}


def _places_of(layer: Json, places: dict[str, int]) -> list[int]:
    names = layer.get("nodes") or _SEPARATORS.split(layer["name"])
    if not layer.get("nodes") and (compiled := _COMPILED_RANGE.search(layer["name"])):
        ends = [places[name] for end in compiled.groups() for name in _SEPARATORS.split(end) if name in places]
        return list(range(min(ends), max(ends) + 1)) if ends else []
    return sorted({places[name] for name in names if name in places})


def product_times(graph: gs.Graph, layers: Iterable[Json]) -> dict[str, float]:
    """Milliseconds by the name of each convolution and matrix product, with all that it brings along.

    A kernel that has one counts for it. A reformat or a rounding counts for the next, and any other for the last.
    """
    places = _places(graph)
    products = {places[node.name] for node in all_layers(graph)}
    times: dict[str, float] = defaultdict(float)
    last: list[int] = []
    ahead = 0.0
    for layer in layers:
        own = _places_of(layer, places)
        is_rounding = any(graph.nodes[index].op == "QuantizeLinear" for index in own)
        owners = [index for index in own if index in products]
        if layer.get("reformat") or (not owners and (is_rounding or not last)):
            ahead += layer["ms"]
            continue
        ms = layer["ms"] + (ahead if owners else 0)
        ahead = 0.0 if owners else ahead
        last = owners or last
        for index in last:
            times[graph.nodes[index].name] += ms / len(last)
    return dict(times)
