"""Predicts where each node runs. What falls back to the GPU cuts the DLA's share into pieces."""

from collections.abc import Collection

import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from .rules import Dla, Obstacle, obstacle

_HELD = Obstacle("it stays in FP32, and the DLA has only FP16 and INT8")
_FUSED = ("QuantizeLinear", "DequantizeLinear")  # in the graphs of strongly typed releases, they mark INT8 layers


def working_nodes(graph: gs.Graph) -> list[gs.Node]:
    """Those that compute on the inputs' values. With fixed shapes, TensorRT folds the others."""
    data = {x.name for x in graph.inputs}
    nodes = []
    for node in graph.nodes:
        if node.op not in ("Shape", "Size") and (any(x.name in data for x in node.inputs) or any(node.subgraphs())):
            data.update(y.name for y in node.outputs if y.name)
            nodes.append(node)
    return nodes


def predict(graph: gs.Graph, dla: Dla, held: Collection[str]) -> Json:
    """`held` names the nodes that stay in FP32."""
    data = {x.name for x in graph.inputs}
    # Even turns are the DLA's and odd ones the GPU's. Each node takes the first of its own after its inputs are made.
    turns: dict[str, int] = {}
    on_dla = []
    on_gpu = []
    pieces = set()
    for node in working_nodes(graph):
        turn = max((turns.get(x.name, -1) for x in node.inputs), default=-1)
        if node.op in _FUSED:
            pass
        elif found := _HELD if node.name in held else obstacle(node, dla, lambda x: x.name in data):
            turn += 1 - turn % 2
            on_gpu.append({"node": node.name, "op": node.op, "reason": found.reason, "confirmed": found.is_confirmed})
        else:
            turn += turn % 2
            on_dla.append(node.name)
            pieces.add(turn)
        turns.update((y.name, turn) for y in node.outputs if y.name)
        data.update(y.name for y in node.outputs if y.name)
    return {"on_dla": on_dla, "on_gpu": on_gpu, "pieces": len(pieces)}
