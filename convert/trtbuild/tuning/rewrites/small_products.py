"""A 1x1 convolution with one pixel to read, as in squeeze-and-excitation, or with one filter, fills no tensor core."""

from abc import abstractmethod

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import length, require
from .channelwise import Activation
from .convolution import POINTWISE, Convolution, rounded
from .rewrite import Replacements, Rewrite, only_reader


class _Small(Rewrite):
    """Takes the convolution after it along, if that is of the same kind."""

    def __init__(self, node: gs.Node) -> None:
        first = Convolution(node)
        require(first.window == POINTWISE and first.group == 1 and self._suits(first))
        self.convs = [first]
        self.nodes = [node]
        self.between = Activation(first.y)
        second = Convolution.at(only_reader(self.between.y))
        if second and second.window == POINTWISE and second.group == 1 and self._suits(second):
            self.convs.append(second)
            self.nodes += [*self.between.nodes, second.node]

    def _suits(self, conv: Convolution) -> bool:
        return length(conv.x, 2) == length(conv.x, 3) == 1

    @abstractmethod
    def _product(self, ops: Ops, conv: Convolution, x: gs.Tensor) -> gs.Tensor: ...

    def build(self, ops: Ops) -> Replacements:
        x = self.convs[0].x
        for index, conv in enumerate(self.convs):
            x = self._product(ops, conv, self.between.on(ops, x) if index else x)
            if conv.bias().any():
                x = ops("Add", x, rounded(ops, conv.bias().reshape(1, -1, 1, 1), conv.dtype))
        return [(self.convs[-1].y, x)]


class ConvolutionAsSum(_Small):
    """As a product and a sum, it can join the kernels around it."""

    name = "convolution as sum"

    def _suits(self, conv: Convolution) -> bool:
        return conv.filters == 1 or super()._suits(conv)

    def _product(self, ops: Ops, conv: Convolution, x: gs.Tensor) -> gs.Tensor:
        if conv.filters == 1:
            weights = rounded(ops, conv.weights(), conv.dtype)
            return ops.reduce("ReduceSum", ops("Mul", x, weights), [1], keep=True)
        weights = rounded(ops, conv.weights().reshape(1, conv.filters, conv.channels), conv.dtype)
        sums = ops.reduce("ReduceSum", ops("Mul", ops.reshape(x, 1, conv.channels), weights), [2])
        return ops.reshape(sums, conv.filters, 1, 1)


class ConvolutionAsMatMul(_Small):
    name = "convolution as matrix product"

    def _product(self, ops: Ops, conv: Convolution, x: gs.Tensor) -> gs.Tensor:
        weights = rounded(ops, np.ascontiguousarray(conv.weights()[:, :, 0, 0].T), conv.dtype)
        return ops.reshape(ops("MatMul", ops.reshape(x, conv.channels), weights), conv.filters, 1, 1)
