"""A convolution with a long sum and few results leaves much of a GPU idle.

Each half of its input channels becomes a group, so twice as many multiprocessors each sum half as much.
"""

import functools
import math
from typing import ClassVar

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import length, require
from .convolution import Convolution, convolve, padded
from .rewrite import ALIGNMENT, Replacements, Rewrite

_FEW_OUTPUTS = 1 << 19  # a sample's values: 64 tiles of 64 by 128
_SHORTEST_PART = 1024


class SplitSums(Rewrite):
    name = "split sums"
    parts: ClassVar[int] = 2

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node)
        self.nodes = [node]
        taps = math.prod(conv.window.kernel)
        require(conv.group == 1 and conv.channels % (self.parts * ALIGNMENT) == 0 and taps > 1)
        require(conv.channels * taps >= self.parts * _SHORTEST_PART)
        require(conv.filters * length(conv.y, 2) * length(conv.y, 3) <= _FEW_OUTPUTS)

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        total = self.parts * conv.filters
        weights = np.concatenate(np.split(conv.weights(), self.parts, axis=1))
        y = convolve(ops, conv.x, weights, padded(conv.bias(), 0, total), conv.window, conv.dtype, self.parts)
        terms = [ops.slice(y, 1, start, start + conv.filters) for start in range(0, total, conv.filters)]
        return [(conv.y, functools.reduce(functools.partial(ops, "Add"), terms))]


class QuarteredSums(SplitSums):
    name = "quartered sums"
    parts = 4
