"""A convolution on few channels takes neighbouring pixels as more channels, which fills the tensor cores' tiles.

Channels lie last in memory, so that view of the tensor copies nothing.
"""

import itertools

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import length, require
from .channelwise import Activation
from .convolution import Convolution, Window, convolve
from .rewrite import Replacements, Rewrite, is_op, producer

_TILE = 64  # channels
_FEWEST_PIXELS = 64 * 32


class FoldedWidth(Rewrite):
    name = "folded width"

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node)
        require(conv.group == 1 and conv.window.dilations[1] == 1 and min(conv.channels, conv.filters) <= _TILE // 2)
        width = length(conv.y, 3)
        require(length(conv.y, 2) * width >= _FEWEST_PIXELS and length(conv.x, 3) == width * conv.window.strides[1])
        folds = [fold for fold in (4, 2) if width % fold == 0 and conv.filters * fold <= _TILE]
        require(folds)
        self.folded = _folded_source(conv.x)
        inherited = 0 if self.folded is None else length(self.folded, 1) // (conv.channels * conv.window.strides[1])
        self.fold = inherited if inherited in folds else folds[0]
        self.activation = Activation(conv.y)
        self.nodes = [node, *self.activation.nodes]

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        window = self.conv.window
        fold = self.fold
        stride = window.strides[1]
        channels = conv.channels + conv.channels % 2
        # For each pixel of a folded result and each tap: the folded pixel that it reads, and the place within that.
        reads = {
            (pixel, tap): divmod(pixel * stride + tap - window.pads[1], fold * stride)
            for pixel, tap in itertools.product(range(fold), range(window.kernel[1]))
        }
        left = max(-min(reads.values())[0], 0)
        right = max(max(reads.values())[0], 0)
        kernel = (window.kernel[0], left + right + 1)
        old = conv.weights()
        weights: Array = np.zeros((fold, conv.filters, fold * stride, channels, *kernel), np.float32)
        for (pixel, tap), (column, place) in reads.items():
            weights[pixel, :, place, : conv.channels, :, left + column] = old[..., tap]
        weights = weights.reshape(fold * conv.filters, -1, *kernel)
        pads = (window.pads[0], left, window.pads[2], right)
        folded = Window(kernel, (window.strides[0], 1), window.dilations, pads)
        if self.folded is not None and length(self.folded, 1) == fold * stride * channels:
            x = self.folded
        else:
            x = conv.x if channels == conv.channels else ops.pad_end(conv.x, [0, 1, 0, 0])
            x = _with_channels(ops, x, fold * stride * channels)
        y = convolve(ops, x, weights, np.tile(conv.bias(), fold), folded, conv.dtype)
        activated = self.activation.on(ops, y, lambda values: np.tile(values, fold))
        activated.shape = [*conv.y.shape[:1], fold * conv.filters, length(conv.y, 2), length(conv.y, 3) // fold]
        return [(self.activation.y, _with_channels(ops, activated, conv.filters))]


def _folded_source(x: gs.Tensor) -> gs.Tensor | None:
    """The tensor of which `_with_channels` has made `x`. TensorRT would copy it to unfold it and fold it again."""
    source = x
    for op, perm in (("Transpose", [0, 3, 1, 2]), ("Reshape", []), ("Transpose", [0, 2, 3, 1])):
        node = producer(source)
        if node is None or not is_op(node, op) or list(node.attrs.get("perm", [])) != perm:
            return None
        source = node.inputs[0]
    is_known = source.shape is not None and isinstance(source.shape[1], int) and length(x, 1) % 2 == 0
    return source if is_known and source.shape[::2] == x.shape[::2] else None


def _with_channels(ops: Ops, x: gs.Tensor, channels: int) -> gs.Variable:
    rows = ops.reshape(ops("Transpose", x, perm=[0, 2, 3, 1]), 0, -1, channels)
    return ops("Transpose", rows, perm=[0, 3, 1, 2])
