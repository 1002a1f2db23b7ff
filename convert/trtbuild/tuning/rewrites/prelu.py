"""PRelu as a product and a maximum, which TensorRT joins to the convolution before it. PRelu itself it does not."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import require, values
from .convolution import Convolution
from .rewrite import Replacements, Rewrite, is_op, producer


class SpelledOutPRelu(Rewrite):
    name = "prelu spelled out"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "PRelu"))
        self.slopes = values(node.inputs[1])
        self.nodes = [node, Convolution(producer(node.inputs[0])).node]

    def build(self, ops: Ops) -> Replacements:
        node = self.nodes[0]
        x = node.inputs[0]
        slopes = ops.constant(np.array(self.slopes, ndmin=4), self.slopes.dtype)
        if self.slopes.max() <= 1:
            return [(node.outputs[0], ops("Max", x, ops("Mul", x, slopes)))]
        negative = ops("Min", x, ops.constant(np.zeros((1, 1, 1, 1)), self.slopes.dtype))
        return [(node.outputs[0], ops("Add", ops("Relu", x), ops("Mul", negative, slopes)))]
