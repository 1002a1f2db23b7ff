"""A grouped or depthwise convolution gets fewer and wider groups, with zeros between the old ones."""

from typing import ClassVar

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import require
from .convolution import Convolution, convolve
from .rewrite import ALIGNMENT, Replacements, Rewrite


class DenseGroups(Rewrite):
    name = "dense groups"
    most_channels: ClassVar[int] = 160

    def __init__(self, node: gs.Node) -> None:
        self.conv = Convolution(node)
        self.nodes = [node]
        require(self.conv.group > 1)
        self.group = self._new_group()

    def _new_group(self) -> int:
        require(self.conv.channels <= self.most_channels)
        return 1

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        weights = conv.regrouped(self.group)
        return [(conv.y, convolve(ops, conv.x, weights, conv.bias(), conv.window, conv.dtype, self.group))]


class WiderGroups(DenseGroups):
    name = "wider groups"
    most_channels = 64  # of a group

    def _new_group(self) -> int:
        conv = self.conv
        counts = [count for count in range(2, conv.group) if conv.group % count == 0]
        widths = {count: conv.channels // count for count in counts}
        fitting = [count for count, width in widths.items() if width <= self.most_channels and width % ALIGNMENT == 0]
        require(fitting)
        return fitting[0]
