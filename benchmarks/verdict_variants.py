"""Seeded changes to a trained model, harmless and harmful, for verdicts.py."""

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


def _only(results: dict, kept: np.ndarray) -> dict:
    order = np.argsort(~kept, kind="stable")
    rows = {name: results[name][:, order] for name in ("boxes", "scores", "classes")}
    return {**results, **rows, "num_detections": np.int32([[kept[: results["num_detections"][0, 0]].sum()]])}


def lost_object_class(results: dict, person: int) -> dict:
    return _only(results, results["classes"][0] != person)


def scaled_scores(factor: float) -> Callable[[dict, int], dict]:
    def change(results: dict, _: int) -> dict:
        scores = results["scores"] * np.float32(factor)
        return _only({**results, "scores": scores}, scores[0] > 0.25)

    return change


def shifted_boxes(pixels: float) -> Callable[[dict, int], dict]:
    return lambda results, _: {**results, "boxes": results["boxes"] + np.float32(pixels)}


def lost_mask_class(results: dict, _: int) -> dict:
    last = list(results)[-1]
    return {**results, last: np.zeros_like(results[last])}


def shifted_masks(results: dict, _: int) -> dict:
    return {name: np.roll(mask, 2, axis=-1) for name, mask in results.items()}


def lost_classes(results: dict, _: int) -> dict:
    return {name: np.where(np.arange(y.shape[1]) % 10, y, y.min()) for name, y in results.items()}


def noisy_logits(spread: float) -> Callable[[dict, int], dict]:
    random = np.random.default_rng(0)
    return lambda results, _: {
        name: y + random.normal(0, spread, y.shape).astype(y.dtype) for name, y in results.items()
    }


OF_RESULTS = {
    "detect": {
        "people lost": lost_object_class,
        "scores times 0.99": scaled_scores(0.99),
        "scores times 0.8": scaled_scores(0.8),
        "scores halved": scaled_scores(0.5),
        "boxes shifted 0.2 px": shifted_boxes(0.2),
        "boxes shifted 1 px": shifted_boxes(1),
        "boxes shifted 2 px": shifted_boxes(2),
        "boxes shifted 4 px": shifted_boxes(4),
    },
    "semantic": {"lanes lost": lost_mask_class, "masks shifted 2 px": shifted_masks},
    "classify": {
        "every tenth class lost": lost_classes,
        **{f"noise of {x} in the logits": noisy_logits(x) for x in (0.5, 1, 1.5)},
    },
}
NEVER_RIGHT = ("people lost", "lanes lost", "every tenth class lost", "scores times 0.8", "scores halved")
