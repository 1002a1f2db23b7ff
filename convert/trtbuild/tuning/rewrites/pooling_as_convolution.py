"""An average pool on a few channels becomes a dense convolution, which also takes over a Pad of zeros before it."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import dtype_of, given, length, require, values
from .convolution import convolve, window_of
from .rewrite import Replacements, Rewrite, is_op, producer

_MOST_CHANNELS = 32
_LARGEST_KERNEL = 25


class PoolingAsConvolution(Rewrite):
    name = "pooling as convolution"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "AveragePool") and not node.attrs.get("ceil_mode"))
        self.nodes = [node]
        self.x = node.inputs[0]
        self.window = window_of(node, tuple(node.attrs["kernel_shape"]))
        self.channels = length(self.x, 1)
        require(self.channels <= _MOST_CHANNELS and math.prod(self.window.kernel) <= _LARGEST_KERNEL)
        require(node.attrs.get("count_include_pad") or not any(self.window.pads))
        if (pad := producer(self.x)) and (margins := _zeros_around(pad)):
            self.nodes.append(pad)
            self.x = pad.inputs[0]
            self.window = self.window._replace(pads=tuple(map(sum, zip(self.window.pads, margins, strict=True))))

    def build(self, ops: Ops) -> Replacements:
        y = self.nodes[0].outputs[0]
        mean = np.full(self.window.kernel, 1 / math.prod(self.window.kernel), np.float32)
        weights = np.eye(self.channels, dtype=np.float32)[:, :, None, None] * mean
        return [(y, convolve(ops, self.x, weights, None, self.window, dtype_of(y)))]


def _zeros_around(node: gs.Node) -> list[int] | None:
    """Top, left, bottom and right, if this is a Pad that does no more than that."""
    if not is_op(node, "Pad") or node.attrs.get("mode", "constant") != "constant" or given(node, 3) is not None:
        return None
    if len(node.inputs) < 2 or not all(isinstance(x, gs.Constant) for x in node.inputs[1:] if x.name):
        return None
    amounts = values(node.inputs[1]).reshape(2, 4)
    is_zero = given(node, 2) is None or not values(node.inputs[2]).any()
    return amounts[:, 2:].ravel().tolist() if is_zero and amounts.min() >= 0 and not amounts[:, :2].any() else None
