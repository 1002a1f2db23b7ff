"""A 1x1 convolution after DepthToSpace moves before it, where it treats all places of a block at once.

If another DepthToSpace follows, the two become one.
"""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import require
from .channelwise import Activation
from .convolution import POINTWISE, Convolution, convolve
from .rewrite import Replacements, Rewrite, is_op, only_reader

_MOST_CHANNELS = 512


def _is_depth_to_space(node: gs.Node | None) -> bool:
    return node is not None and is_op(node, "DepthToSpace") and node.attrs.get("mode", "DCR") == "DCR"


class LateDepthToSpace(Rewrite):
    name = "late depth to space"

    def __init__(self, node: gs.Node) -> None:
        require(_is_depth_to_space(node))
        self.x = node.inputs[0]
        self.block: int = node.attrs["blocksize"]
        self.conv = conv = Convolution(only_reader(node.outputs[0]))
        require(conv.window == POINTWISE and max(conv.channels, conv.filters) * self.block**2 <= _MOST_CHANNELS)
        self.activation = Activation(conv.y)
        self.nodes = [node, conv.node, *self.activation.nodes]
        self.inner_block = 1
        if (second := only_reader(self.activation.y)) and _is_depth_to_space(second):
            self.nodes.append(second)
            self.inner_block = second.attrs["blocksize"]

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        outer = self.block
        inner = self.inner_block
        places = outer * outer
        order = np.arange(places * conv.filters).reshape(outer, outer, inner, inner, -1).swapaxes(1, 2).ravel()

        def spread(values: Array) -> Array:
            return np.asarray(np.tile(values, places)[order])

        weights = np.kron(np.eye(places, dtype=np.float32), conv.regrouped()[:, :, 0, 0])[order, :, None, None]
        y = convolve(ops, self.x, weights, spread(conv.bias()), POINTWISE, conv.dtype)
        result = ops("DepthToSpace", self.activation.on(ops, y, spread), blocksize=outer * inner)
        return [(self.nodes[-1].outputs[0], result)]
