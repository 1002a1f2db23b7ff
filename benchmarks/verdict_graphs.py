"""Seeded changes to a trained model's graph, harmless and harmful, for verdicts.py."""

from collections.abc import Callable

import numpy as np
import onnx_graphsurgeon as gs

from trtbuild.graph import constants
from trtbuild.graph.ops import Ops
from trtbuild.passes.fp16 import convert_to_fp16

Ranges = dict[str, float]


def convolutions(graph: gs.Graph) -> list[gs.Node]:
    return [node for node in graph.nodes if node.op == "Conv" and isinstance(node.inputs[1], gs.Constant)]


def fp16(graph: gs.Graph, ranges: Ranges) -> None:
    convert_to_fp16(graph, (), ranges)


def reordered_sums(graph: gs.Graph, _: Ranges) -> None:
    ops, random = Ops(graph, "variant"), np.random.default_rng(0)
    for node in (node for node in convolutions(graph) if node.attrs.get("group", 1) == 1):
        weights = constants.peek(node.inputs[1])
        order = random.permutation(weights.shape[1])
        node.inputs[0] = ops("Gather", node.inputs[0], ops.constant(order, np.int64), axis=1)
        node.inputs[1] = ops.constant(weights[:, order])


def int8(share: float, range_factor: float = 1) -> Callable[[gs.Graph, Ranges], None]:
    """Plain INT8 in the last `share` of the convolutions, with no recovery."""

    def change(graph: gs.Graph, ranges: Ranges) -> None:
        ops, nodes = Ops(graph, "variant"), convolutions(graph)
        for node in nodes[round(len(nodes) * (1 - share)) :]:
            weights = constants.peek(node.inputs[1])
            steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127 + 1e-30
            node.inputs[1] = ops.constant(np.rint(weights / steps) * steps)
            grid = ranges[node.inputs[0].name] * range_factor / 127 + 1e-30, ops.constant(0, np.int8)
            node.inputs[0] = ops("DequantizeLinear", ops("QuantizeLinear", node.inputs[0], *grid), *grid)

    return change


def swapped_channels(graph: gs.Graph, _: Ranges) -> None:
    ops, picture = Ops(graph, "variant"), graph.inputs[0]
    readers = list(picture.outputs)
    swapped = ops("Gather", picture, ops.integers(2, 1, 0), axis=1)
    for node in readers:
        node.inputs = [swapped if x is picture else x for x in node.inputs]


def zeroed_layer(graph: gs.Graph, _: Ranges) -> None:
    nodes = convolutions(graph)
    node = nodes[np.random.default_rng(0).integers(len(nodes) // 4, len(nodes) // 2)]
    node.inputs[1] = Ops(graph, "variant").constant(np.zeros(node.inputs[1].shape))


# With the precision whose limits judge each: its own if harmless, and for damage the most lenient.
OF_GRAPH = {
    "reordered sums": ("fp32", reordered_sums),
    "FP16": ("fp16", fp16),
    "INT8, last 30%": ("int8", int8(0.3)),
    "INT8, last 60%": ("int8", int8(0.6)),
    "INT8, last 90%": ("int8", int8(0.9)),
    "calibrated 4 times too narrow": ("int8", int8(0.9, 0.25)),
    "swapped channels": ("int8", swapped_channels),
    "a zeroed layer": ("int8", zeroed_layer),
}
ROUNDED = ("FP16", "INT8, last 30%", "INT8, last 60%", "INT8, last 90%")
