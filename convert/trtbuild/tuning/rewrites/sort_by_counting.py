"""TensorRT sorts a row on one multiprocessor. Counting how many values beat each one keeps them all busy.

Of equal values the first comes first, as in ONNX.
"""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import dtype_of, length, rank, require, values
from .rewrite import Replacements, Rewrite, is_op

_LONGEST_ROW = 1024  # the work grows with its square


class SortByCounting(Rewrite):
    name = "sort by counting"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "TopK") and node.attrs.get("largest", 1))
        self.nodes = [node]
        self.x = node.inputs[0]
        require(rank(self.x) == 2 and node.attrs.get("axis", -1) in (1, -1) and dtype_of(self.x).kind == "f")
        self.size = length(self.x, 1)
        self.count = int(values(node.inputs[1]).item())
        require(self.size <= _LONGEST_ROW)

    def build(self, ops: Ops) -> Replacements:
        size = self.size
        places = np.arange(size)
        own = ops.reshape(self.x, size, 1)
        other = ops.reshape(self.x, 1, size)
        is_earlier = ops("Less", places.reshape(1, 1, size), places.reshape(1, size, 1))
        beats = ops("Or", ops("Greater", other, own), ops("And", ops("Equal", other, own), is_earlier))
        ranks = ops.reshape(ops.reduce("ReduceSum", ops.cast(beats, np.float32), [2]), 1, size)
        has_rank = ops.cast(ops("Equal", ranks, np.arange(self.count).reshape(1, -1, 1)), np.float32)
        found = ops.reduce("ReduceMax", ops("Mul", has_rank, places.reshape(1, 1, size)), [2])
        indices = ops.cast(found, np.int64)
        largest, old_indices = self.nodes[0].outputs
        return [(largest, ops("GatherElements", self.x, indices, axis=1)), (old_indices, indices)]
