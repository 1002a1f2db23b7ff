"""A tensor with a few numbers for each of many boxes, whichever way round it lies."""

from dataclasses import dataclass, replace

import onnx_graphsurgeon as gs

from ..graph.ops import Ops


@dataclass(frozen=True)
class Table:
    """Only the rows that are asked for are ever transposed."""

    tensor: gs.Variable  # (N, count, width), or by column (N, width, count)
    count: int
    width: int
    by_column: bool = False

    @property
    def axis(self) -> int:
        """The one that runs along a box's numbers."""
        return 1 if self.by_column else 2

    def fields(self, ops: Ops, start: int, end: int | None = None) -> "Table":
        end = self.width if end is None else end
        return replace(self, tensor=ops.slice(self.tensor, self.axis, start, end), width=end - start)

    def best(self, ops: Ops) -> gs.Variable:
        """(N, count): each box's largest number."""
        if self.width == 1:
            return ops.reshape(self.tensor, self.count)
        return ops.reduce("ReduceMax", self.tensor, [self.axis])

    def rows(self, ops: Ops, indices: gs.Variable, size: int) -> gs.Variable:
        """(N, size, width), for the indices (N, size)."""
        lying, shape = ((1, size), (self.width, size)) if self.by_column else ((size, 1), (size, self.width))
        spread = ops("Expand", ops.reshape(indices, *lying), ops.integers(1, *shape))
        rows = ops("GatherElements", self.tensor, spread, axis=3 - self.axis)
        return ops("Transpose", rows, perm=[0, 2, 1]) if self.by_column else rows
