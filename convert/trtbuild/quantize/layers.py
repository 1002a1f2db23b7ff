"""The nodes that multiply and add: how much they do, how their weights lie, and whether they gain from INT8."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..graph.constants import Array
from ..graph.ops import Ops
from ..graph.session import Session

Shapes = Mapping[str, Sequence[int]]

CONVOLUTIONS = ("Conv", "ConvTranspose")
_TILE = 16  # what a tensor core multiplies at a time
_MOST_TOKENS = 512  # of TensorRT's fused INT8 attention


def key(node: gs.Node) -> str:
    """A node need not have a name, but its output does."""
    return str(node.outputs[0].name)


def title(node: gs.Node) -> str:
    return str(node.name or key(node))


def all_layers(graph: gs.Graph) -> list[gs.Node]:
    return [node for node in graph.nodes if node.op in (*CONVOLUTIONS, "Gemm", "MatMul") and not node.domain]


def has_weights(node: gs.Node) -> bool:
    return isinstance(node.inputs[1], gs.Constant)


def is_dequantized(tensor: gs.Tensor) -> bool:
    while tensor.inputs and tensor.inputs[0].op in ("Cast", "Transpose"):
        tensor = tensor.inputs[0].inputs[0]
    return bool(tensor.inputs and tensor.inputs[0].op == "DequantizeLinear")


def measure_shapes(graph: gs.Graph, feed: Mapping[str, Array]) -> dict[str, list[int]]:
    """Takes over `graph`. The operands and results of its layers, from a run, since ONNX cannot infer them all."""
    ops = Ops(graph, "shape")
    tensors = {x.name: x for node in all_layers(graph) for x in (*node.inputs[:2], node.outputs[0])}
    shapes = {name: list(x.shape) for name, x in tensors.items() if isinstance(x, gs.Constant)}
    probes = {name: ops("Shape", x).name for name, x in tensors.items() if name not in shapes}
    found = Session(graph.toposort(), also=list(probes.values())).run(feed)
    return shapes | {name: found[probe].tolist() for name, probe in probes.items()}


def multiply_adds(nodes: Iterable[gs.Node], shapes: Shapes) -> int:
    total = 0
    for node in nodes:
        x, w, y = (shapes[tensor.name] for tensor in (*node.inputs[:2], node.outputs[0]))
        if node.op in CONVOLUTIONS:
            total += math.prod(y if node.op == "Conv" else x) * math.prod(w[1:])
        else:
            total += math.prod(y) * x[0 if node.attrs.get("transA") else -1]
    return total


def can_quantize(node: gs.Node, shapes: Shapes, precision: str) -> bool:
    """Whether TensorRT has a kernel for it."""
    x, w = node.inputs[:2]
    if isinstance(x, gs.Constant) or any(tensor.dtype != np.float32 for tensor in (x, w)):
        return False
    if node.op not in CONVOLUTIONS:
        if has_weights(node):
            return len(w.shape) == 2 and not node.attrs.get("transA")
        return node.op == "MatMul" and min(len(shapes[x.name]), len(shapes[w.name])) > 2
    if not has_weights(node):
        return False
    is_plain = node.attrs.get("group", 1) == 1
    if precision == "fp8":
        return node.op == "Conv" and is_plain and not any(size % _TILE for size in w.shape[:2])
    return node.op == "Conv" or (is_plain and not any(size % 4 for size in w.shape[:2]))


def is_faster(node: gs.Node, shapes: Shapes, *, batch: int, is_first: bool) -> bool:
    """Whether it gains more than the conversions around it cost. `batch` is how many of `shapes` run at once."""
    x, w, y = (shapes[tensor.name] for tensor in (*node.inputs[:2], node.outputs[0]))
    if node.op not in CONVOLUTIONS:
        if min(x[-1], y[-1]) < _TILE:
            return False
        return batch * math.prod(x[:-1]) > 1 if has_weights(node) else x[-2] > 1 and max(w[-2:]) <= _MOST_TOKENS
    channels = x[1]
    filters = y[1]
    kernel = w[2:]
    if node.attrs.get("group", 1) == channels > 1:
        return filters % 8 == 0 and min(kernel) >= 3
    if math.prod(y[2:]) * batch == 1 or filters < 8:
        return False
    if min(channels, filters) >= _TILE:
        return True
    is_aligned = len(set(kernel)) == 1 and 0 in (channels % 8, filters % 8)
    return is_aligned and (is_first or max(channels, filters) >= _TILE)


def output_axis(node: gs.Node) -> int:
    """The axis of the weights along which the output's channels lie."""
    return 0 if node.op == "Conv" or node.attrs.get("transB") else 1


def channel_axis(node: gs.Node) -> int:
    """Of its input and its output."""
    return 1 if node.op in CONVOLUTIONS else -1


def to_blocks(node: gs.Node, weights: Array) -> Array:
    """The weights as (groups, outputs of a group, inputs of a group, kernel positions)."""
    rows = np.moveaxis(weights, output_axis(node), 0)
    groups = node.attrs.get("group", 1)
    return rows.reshape(groups, len(rows) // groups, rows.shape[1], -1)


def from_blocks(node: gs.Node, blocks: Array, shape: Sequence[int]) -> Array:
    axis = output_axis(node)
    return np.moveaxis(blocks.reshape(shape[axis], shape[1 - axis], *shape[2:]), 0, axis)
