"""A strided transposed convolution becomes a convolution with a filter for each place in a block, and DepthToSpace.

Its activation comes before the DepthToSpace, where it joins the convolution's kernel.
"""

import itertools

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import require
from .channelwise import Activation
from .convolution import Convolution, Window, convolve
from .rewrite import Replacements, Rewrite


class SubPixel(Rewrite):
    name = "sub-pixel"

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node, "ConvTranspose")
        window = conv.window
        self.block = block = window.strides[0]
        require(conv.group == 1 and window.dilations == (1, 1) and "output_shape" not in node.attrs)
        require(block > 1 and window.strides[1] == block)
        extra = node.attrs.get("output_padding", (0, 0))
        for axis in (0, 1):  # the result is exactly `block` times as large
            require(window.kernel[axis] + extra[axis] - window.pads[axis] - window.pads[axis + 2] == block)
        self.activation = Activation(conv.y)
        self.nodes = [node, *self.activation.nodes]

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        block = self.block
        # Tap t takes the input at i to the output at i * block + t - pad: so many blocks after i's, at this place.
        rows, columns = (
            [divmod(tap - conv.window.pads[axis], block) for tap in range(conv.window.kernel[axis])] for axis in (0, 1)
        )
        starts = [max(taps[-1][0], 0) for taps in (rows, columns)]
        ends = [max(-taps[0][0], 0) for taps in (rows, columns)]
        kernel = (starts[0] + ends[0] + 1, starts[1] + ends[1] + 1)
        old = conv.weights()
        weights: Array = np.zeros((block, block, conv.filters, conv.channels, *kernel), np.float32)
        for (row, (down, top)), (column, (across, left)) in itertools.product(enumerate(rows), enumerate(columns)):
            weights[top, left, :, :, starts[0] - down, starts[1] - across] = old[:, :, row, column].T
        weights = weights.reshape(-1, conv.channels, *kernel)
        window = Window(kernel, pads=(*starts, *ends))
        y = convolve(ops, conv.x, weights, np.tile(conv.bias(), block * block), window, conv.dtype)
        activated = self.activation.on(ops, y, lambda values: np.tile(values, block * block))
        return [(self.activation.y, ops("DepthToSpace", activated, blocksize=block))]
