"""A picture's scale and mean go into the weights and the bias of the convolution that reads it."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.ops import Ops
from ...passes.rewriting import require
from .channelwise import is_channelwise, variables
from .convolution import Convolution, convolve_shifted
from .rewrite import Replacements, Rewrite, is_op, producer

_MOST_CHANNELS = 4


class FoldedNormalization(Rewrite):
    name = "folded normalization"

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node)
        require(conv.channels <= _MOST_CHANNELS)
        self.nodes = [node]
        self.x = conv.x
        self.scale = np.ones(conv.channels, np.float32)
        self.shift = np.zeros(conv.channels, np.float32)
        while (step := producer(self.x)) and self._is_affine(step):
            operand = constants.peek(step.inputs[1]).astype(np.float32).ravel()
            if step.op in ("Mul", "Div"):
                self.scale = self.scale * operand if step.op == "Mul" else self.scale / operand
            else:
                self.shift = self.shift + self.scale * (operand if step.op == "Add" else -operand)
            self.nodes.append(step)
            self.x = step.inputs[0]
        require(self.nodes[1:])

    @staticmethod
    def _is_affine(node: gs.Node) -> bool:
        if not (is_op(node, "Mul", "Div", "Add", "Sub") and is_channelwise(node)):
            return False
        x = node.inputs[0]
        return len(variables(node)) == 1 and variables(node)[0] is x and x.shape == node.outputs[0].shape

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        weights = conv.regrouped() * self.scale[:, None, None]
        return [(conv.y, convolve_shifted(ops, self.x, weights, conv, self.shift))]
