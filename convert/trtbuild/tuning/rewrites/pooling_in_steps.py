"""The mean of a whole feature map gives a GPU one long sum for each channel. In two steps it has many short ones."""

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import given, length, rank, require, values
from .rewrite import Replacements, Rewrite, is_op

_FEWEST_PIXELS = 64 * 64
_LARGEST_TILE = 8


class PoolingInSteps(Rewrite):
    """First the mean of each tile."""

    name = "pooling in steps"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "GlobalAveragePool", "ReduceMean") and rank(node.inputs[0]) == 4)
        if node.op == "ReduceMean":
            axes = node.attrs["axes"] if "axes" in node.attrs else values(given(node, 1)).tolist()
            require(sorted(axis % 4 for axis in axes) == [2, 3] and node.attrs.get("keepdims", 1))
        self.nodes = [node]
        self.x = node.inputs[0]
        sizes = [length(self.x, axis) for axis in (2, 3)]
        self.tile = [max(side for side in range(1, _LARGEST_TILE + 1) if size % side == 0) for size in sizes]
        require(sizes[0] * sizes[1] >= _FEWEST_PIXELS and self.tile != [1, 1])

    def build(self, ops: Ops) -> Replacements:
        tiles = ops("AveragePool", self.x, kernel_shape=self.tile, strides=self.tile)
        return [(self.nodes[0].outputs[0], ops("GlobalAveragePool", tiles))]
