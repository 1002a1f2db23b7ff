"""Two convolutions with no activation between them become one, where either of them is 1x1."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import require
from .convolution import POINTWISE, Convolution, convolve, convolve_shifted
from .rewrite import Replacements, Rewrite, only_reader

_MOST_WEIGHTS = 1 << 20


class ComposedConvolutions(Rewrite):
    name = "composed convolutions"

    def __init__(self, node: gs.Node) -> None:
        self.first = first = Convolution(node)
        self.second = second = Convolution(only_reader(first.y))
        self.nodes = [node, second.node]
        require(POINTWISE in (first.window, second.window))
        taps = math.prod([*first.window.kernel, *second.window.kernel])
        require(first.channels * second.filters * taps <= _MOST_WEIGHTS)

    def build(self, ops: Ops) -> Replacements:
        first = self.first
        second = self.second
        inner = first.regrouped()
        outer = second.regrouped()
        if first.window == POINTWISE:
            weights = np.einsum("omhw,mc->ochw", outer, inner[:, :, 0, 0], optimize=True)
            return [(second.y, convolve_shifted(ops, first.x, weights, second, first.bias()))]
        weights = np.einsum("om,mchw->ochw", outer[:, :, 0, 0], inner, optimize=True)
        bias = second.bias() + outer[:, :, 0, 0] @ first.bias()
        return [(second.y, convolve(ops, first.x, weights, bias, first.window, first.dtype))]
