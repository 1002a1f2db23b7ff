"""A strided convolution on a picture's few channels becomes SpaceToDepth and a convolution on many, with stride 1."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import length, require
from .convolution import Convolution, Window, convolve, padded
from .rewrite import ALIGNMENT, Replacements, Rewrite

_MOST_CHANNELS = 4


class SpaceToDepth(Rewrite):
    name = "space to depth"

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node)
        self.nodes = [node]
        window = conv.window
        self.block = block = window.strides[0]
        require(conv.group == 1 and conv.channels <= _MOST_CHANNELS and window.dilations == (1, 1))
        require(block > 1 and window.strides[1] == block)
        self.margins = []  # zeros around the kernel, which make it begin and end with a block
        starts = []
        ends = []
        for axis in (0, 1):
            size = length(conv.x, 2 + axis)
            before = -window.pads[axis] % block
            after = -(before + window.kernel[axis]) % block
            blocks = (before + window.kernel[axis] + after) // block
            starts.append((window.pads[axis] + before) // block)
            ends.append(length(conv.y, 2 + axis) + blocks - 1 - starts[-1] - size // block)
            require(size % block == 0 and ends[-1] >= 0)
            self.margins.append((before, after))
        self.pads = (*starts, *ends)

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        block = self.block
        channels = conv.channels
        while channels * block * block % ALIGNMENT:
            channels += 1
        x = conv.x if channels == conv.channels else ops.pad_end(conv.x, [0, channels - conv.channels, 0, 0])
        weights = np.pad(padded(conv.weights(), 1, channels), [(0, 0), (0, 0), *self.margins])
        rows, columns = (size // block for size in weights.shape[2:])
        weights = weights.reshape(conv.filters, channels, rows, block, columns, block).transpose(0, 3, 5, 1, 2, 4)
        weights = weights.reshape(conv.filters, -1, rows, columns)
        x = ops("SpaceToDepth", x, blocksize=block)
        return [(conv.y, convolve(ops, x, weights, conv.bias(), Window((rows, columns), pads=self.pads), conv.dtype))]
