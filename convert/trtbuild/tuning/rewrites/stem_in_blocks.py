"""A stem of a convolution on the whole picture and one with stride 2 computes on blocks of 2x2 pixels throughout.

The first then reads 16 channels and not 3, and its result is never laid out at full size.
"""

import itertools

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import length, require
from .channelwise import Activation
from .convolution import Convolution, Window, convolve, padded
from .rewrite import Replacements, Rewrite, only_reader

_CHANNELS = 4


class StemInBlocks(Rewrite):
    name = "stem in blocks"

    def __init__(self, node: gs.Node) -> None:
        self.first = first = Convolution(node)
        require(first.channels <= _CHANNELS and first.window.strides == first.window.dilations == (1, 1))
        self.activation = Activation(first.y)
        self.second = second = Convolution(only_reader(self.activation.y))
        require(second.window.strides == (2, 2) and second.window.dilations == (1, 1))
        require(all(length(first.x, axis) == length(first.y, axis) == 2 * length(second.y, axis) for axis in (2, 3)))
        self.nodes = [node, *self.activation.nodes, second.node]

    def build(self, ops: Ops) -> Replacements:
        first = self.first
        second = self.second
        x = ops.pad_end(first.x, [0, _CHANNELS - first.channels, 0, 0]) if first.channels < _CHANNELS else first.x
        weights, window = _on_blocks(padded(first.regrouped(), 1, _CHANNELS), first.window, places=2)
        x = convolve(ops, ops("SpaceToDepth", x, blocksize=2), weights, np.tile(first.bias(), 4), window, first.dtype)
        activated = self.activation.on(ops, x, lambda values: np.tile(values, 4))
        weights, window = _on_blocks(second.regrouped(), second.window, places=1)
        return [(second.y, convolve(ops, activated, weights, second.bias(), window, second.dtype))]


def _on_blocks(old: Array, window: Window, places: int) -> tuple[Array, Window]:
    """For an input in blocks, and `places` by `places` results for each block."""
    # Along each axis, for each place and tap: the block that it reads, counted from its own, and the place in that.
    rows, columns = (
        {
            (place, tap): divmod(place + tap - window.pads[axis], 2)
            for place, tap in itertools.product(range(places), range(window.kernel[axis]))
        }
        for axis in (0, 1)
    )
    top, left = (max(-min(reads.values())[0], 0) for reads in (rows, columns))
    bottom, right = (max(max(reads.values())[0], 0) for reads in (rows, columns))
    kernel = (top + bottom + 1, left + right + 1)
    filters, channels = old.shape[:2]
    weights: Array = np.zeros((places, places, filters, 2, 2, channels, *kernel), np.float32)
    taps = itertools.product(rows.items(), columns.items())
    for ((y, row), (down, inner_y)), ((x, column), (across, inner_x)) in taps:
        weights[y, x, :, inner_y, inner_x, :, top + down, left + across] = old[:, :, row, column]
    return weights.reshape(places * places * filters, -1, *kernel), Window(kernel, pads=(top, left, bottom, right))
