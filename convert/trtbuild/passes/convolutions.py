"""Other ways to write a convolution, with the same result but for rounding. `--tune` times them on the target.

Neither is faster everywhere, so neither is applied unmeasured.
"""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.ops import Ops

_FIRST_OPSET = 10  # in which Slice takes its bounds as inputs
_FEW_OUTPUTS = 1 << 19  # a sample's values: 64 tiles of 64 by 128, which leave half of a large GPU idle
_LONG_SUM = 2048
_ALIGNMENT = 8  # channels that tensor cores take at a time


class _Rewrite(NamedTuple):
    suits: Callable[[gs.Node], bool]
    apply: Callable[[Ops, gs.Node], gs.Variable]


def suitable_rewrites(graph: gs.Graph) -> list[str]:
    nodes = _convolutions(graph)
    return [name for name, rewrite in _REWRITES.items() if any(map(rewrite.suits, nodes))]


def rewrite_convolutions(graph: gs.Graph, names: Collection[str]) -> None:
    for name in names:
        rewrite = _REWRITES[name]
        ops = Ops(graph, "rewrite")
        for node in list(filter(rewrite.suits, _convolutions(graph))):
            result = node.outputs[0]
            ops.detach(result, "wide")
            rewrite.apply(ops, node).inputs[0].outputs = [result]
        graph.cleanup().toposort()


def _convolutions(graph: gs.Graph) -> list[gs.Node]:
    """Those with one group and constant weights, which leaves out the quantized."""
    if graph.opset < _FIRST_OPSET:
        return []
    types.infer(graph)
    plain = (node for node in graph.nodes if node.op == "Conv" and not node.domain and node.attrs.get("group", 1) == 1)
    return [node for node in plain if all(map(_is_readable, node.inputs[1:]))]


def _is_readable(x: gs.Tensor) -> bool:
    return isinstance(x, gs.Constant) and constants.is_plain(x.dtype)


def _is_deep(node: gs.Node) -> bool:
    _, channels, *kernel = node.inputs[1].shape
    shape = (node.outputs[0].shape or [None] * 2)[1:]
    has_few_outputs = all(isinstance(size, int) for size in shape) and math.prod(shape) <= _FEW_OUTPUTS
    halves = channels % (2 * _ALIGNMENT) == 0
    return has_few_outputs and halves and math.prod(kernel) > 1 and channels * math.prod(kernel) >= _LONG_SUM


def _split(ops: Ops, node: gs.Node) -> gs.Variable:
    """Each half of the input channels becomes a group, so twice as many multiprocessors each sum half as much."""
    x, weights, *bias = node.inputs
    filters, channels, *kernel = weights.shape
    halves = constants.deferred(
        ops.name("weights"),
        [2 * filters, channels // 2, *kernel],
        weights.dtype,
        lambda: np.concatenate(np.split(constants.peek(weights), 2, axis=1)),
    )
    node.inputs = [x, halves, *(_padded(ops, one, 2 * filters) for one in bias)]
    node.attrs["group"] = 2
    return ops("Add", *(ops.slice(node.outputs[0], 1, start, start + filters) for start in (0, filters)))


def _is_unaligned_head(node: gs.Node) -> bool:
    """Between convolutions TensorRT pads the channels itself."""
    filters = node.inputs[1].shape[0]
    if filters < _ALIGNMENT or filters % _ALIGNMENT == 0:
        return False
    seen: set[int] = set()
    waiting = [node]
    while waiting:
        readers = [reader for y in waiting.pop().outputs for reader in y.outputs if id(reader) not in seen]
        if any(reader.op == "Conv" for reader in readers):
            return False
        seen.update(map(id, readers))
        waiting += readers
    return True


def _align(ops: Ops, node: gs.Node) -> gs.Variable:
    x, weights, *bias = node.inputs
    filters = weights.shape[0]
    node.inputs = [x, *(_padded(ops, one, filters + -filters % _ALIGNMENT) for one in (weights, *bias))]
    return ops.slice(node.outputs[0], 1, 0, filters)


def _padded(ops: Ops, constant: gs.Constant, length: int) -> gs.Constant:
    first, *rest = constant.shape
    padding = [(0, length - first)] + [(0, 0)] * len(rest)
    return constants.deferred(
        ops.name("padded"), [length, *rest], constant.dtype, lambda: np.pad(constants.peek(constant), padding)
    )


_REWRITES = {"split sums": _Rewrite(_is_deep, _split), "aligned heads": _Rewrite(_is_unaligned_head, _align)}
