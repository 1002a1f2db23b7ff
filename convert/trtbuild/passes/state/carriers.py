"""Finds the nodes through which a state passes from one frame to the next, where rounding adds up."""

import glob
from collections.abc import Collection

import onnx_graphsurgeon as gs

from ...board.formats.state import Pairs

_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")


def carriers(graph: gs.Graph, pairs: Pairs) -> list[list[str]]:
    """Sets of patterns for `keep_fp32`: first the cheap nodes that hand a state on, and then its whole loop."""
    found: list[list[str]] = []
    for barriers in (_WEIGHTED, ()):
        names = [glob.escape(node.name) for node in _between(graph, pairs, barriers)]
        if names and names not in found:
            found.append(names)
    return found


def _between(graph: gs.Graph, pairs: Pairs, barriers: Collection[str]) -> list[gs.Node]:
    nodes = [node for node in graph.nodes if node.op not in (*barriers, "Shape", "Size")]
    reached = set(pairs)
    after = []
    for node in nodes:
        if any(x.name in reached for x in node.inputs):
            reached.update(y.name for y in node.outputs if y.name)
            after.append(node)
    needed = set(pairs.values())
    found = []
    for node in reversed(after):
        if any(y.name in needed for y in node.outputs):
            needed.update(x.name for x in node.inputs if x.name)
            found.append(node)
    return found[::-1]
