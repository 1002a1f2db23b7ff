"""A scale and a shift for each channel after a convolution go into its weights, as TensorRT would put them."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import require
from .channelwise import is_channelwise, variables
from .convolution import Convolution, rounded
from .rewrite import Replacements, Rewrite, is_op, only_reader


class FoldedAffine(Rewrite):
    name = "folded scales"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "Conv", "ConvTranspose"))
        self.conv = conv = Convolution(node, node.op)
        require(node.op == "Conv" or conv.group == 1)
        self.nodes = [node]
        while (following := only_reader(self.nodes[-1].outputs[0])) and self._is_affine(following):
            self.nodes.append(following)
        require(self.nodes[1:])

    def _is_affine(self, node: gs.Node) -> bool:
        if not is_op(node, "Add", "Mul", "BatchNormalization") or not is_channelwise(node) or variables(node)[1:]:
            return False
        return all(values.size in (1, self.conv.filters) for values in _constants(node))

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        scale = np.ones(conv.filters, np.float32)
        bias = conv.bias()
        for node in self.nodes[1:]:
            if node.op == "BatchNormalization":
                gain, shift, mean, variance = _constants(node)
                factor = gain / np.sqrt(variance + node.attrs.get("epsilon", 1e-5))
                scale = scale * factor
                bias = (bias - mean) * factor + shift
            elif node.op == "Mul":
                scale = scale * _constants(node)[0]
                bias = bias * _constants(node)[0]
            else:
                bias = bias + _constants(node)[0]
        weights = conv.weights() * scale.reshape((-1, 1, 1, 1) if conv.node.op == "Conv" else (-1, 1, 1))
        operands = (rounded(ops, values, conv.dtype) for values in (weights, bias))
        y = ops(conv.node.op, conv.x, *operands, **conv.node.attrs)
        ops.graph.nodes[-1].name = conv.node.name  # by which a profile knows it
        return [(self.nodes[-1].outputs[0], y)]


def _constants(node: gs.Node) -> list[Array]:
    return [constants.peek(x).astype(np.float32).ravel() for x in node.inputs if isinstance(x, gs.Constant)]
