"""Finds the inputs that are settings: a few numbers by which a model decides its sizes or its branches."""

import math

import onnx_graphsurgeon as gs

_MOST_VALUES = 4
_DECIDING = {"If": (0,), "Resize": (1, 2, 3), "Upsample": (1,), "Reshape": (1,), "Expand": (1,), "Tile": (1,)}


def setting_inputs(graph: gs.Graph) -> list[str]:
    few = [x for x in graph.inputs if x.shape is not None and all(isinstance(size, int) for size in x.shape)]
    few = [x for x in few if 0 < math.prod(x.shape) <= _MOST_VALUES]
    return [x.name for x in few if _decides(graph, x.name)]


def _decides(graph: gs.Graph, name: str) -> bool:
    """By its values, and not by the shape of something that is made of them."""
    reached = {name}
    for node in graph.nodes:
        read = [x.name in reached for x in node.inputs]
        if any(read[index] for index in _DECIDING.get(node.op, ()) if index < len(read)):
            return True
        if any(read) and node.op not in ("Shape", "Size"):
            reached.update(y.name for y in node.outputs if y.name)
    return False
