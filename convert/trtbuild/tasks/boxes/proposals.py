"""Reads a detector's raw outputs by their layout, in the graph. `board/tasks/boxes/proposals.py` is its NumPy twin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx_graphsurgeon as gs

from ...board.tasks.boxes.layouts import Coding, Columns, Layout, Level, Source
from ...board.tasks.boxes.proposals import LARGEST_SIZE_LOGIT, SWAPPED, point_priors, priors_of
from ...graph.ops import Ops
from ...passes.nms import above
from ...passes.table import Table


@dataclass(frozen=True)
class Boxes:
    """They are decoded only once they are chosen, since a few hundred of many thousands are."""

    table: Table
    layout: Layout
    coding: Coding | None  # of the first level; None if `table` has decoded boxes
    priors: np.ndarray | None = None  # (count, 6): the origin, the step and the size of each box

    def rows(self, ops: Ops, indices: gs.Variable, size: int) -> gs.Variable:
        """(N, size, 4), in input pixels unless the layout is `normalized`."""
        table = Table(self.table.rows(ops, indices, size), size, self.table.width)
        if self.coding and self.priors is not None:
            chosen = Table(ops("Gather", self.priors, indices, axis=0), size, 6)
            priors = [chosen.fields(ops, start, start + 2).tensor for start in (0, 2, 4)]
            table = _decoded(ops, _four_numbers(ops, table, self.layout), self.coding, priors)
        if self.layout.form != "top-left":
            return table.tensor
        corner = table.fields(ops, 0, 2).tensor
        return ops("Concat", corner, ops("Add", corner, table.fields(ops, 2).tensor), axis=2)


@dataclass(frozen=True)
class Proposals:
    boxes: Boxes
    are_corners: bool  # else centre and size
    scores: Table  # one for each class, or one beside `labels`
    labels: Table | None = None
    extras: Table | None = None  # mask weights, keypoints or the angle


def read_proposals(
    ops: Ops, tensors: Sequence[gs.Variable], shapes: Sequence[Sequence[int]], layout: Layout
) -> Proposals:
    """`tensors` are the head's outputs in FP32, and `shapes` theirs without the batch."""
    reader = _Reader(ops, tensors, shapes, layout)
    levels = layout.levels
    boxes = reader.boxes()
    scores = reader.joined([reader.scores(level) for level in levels])
    if layout.used_rows is not None:
        count = ops.reshape(tensors[layout.used_rows], 1, 1)
        is_used = above(ops, count, ops.constant(_lying(scores, np.arange(scores.count)[:, None])))
        scores = replace(scores, tensor=ops("Mul", scores.tensor, is_used))
    labels = None
    if levels[0].class_ids:
        labels = reader.joined([reader.columns(level.class_ids) for level in levels if level.class_ids])
        labels = replace(labels, tensor=ops("Floor", ops("Add", labels.tensor, 0.5)))
    extras = reader.joined([reader.extras(level) for level in levels]) if levels[0].extras else None
    return Proposals(boxes, layout.form != "centres", scores, labels, extras)


class _Reader:
    def __init__(
        self, ops: Ops, tensors: Sequence[gs.Variable], shapes: Sequence[Sequence[int]], layout: Layout
    ) -> None:
        self._ops = ops
        self._tensors = tensors
        self._shapes = shapes
        self._layout = layout
        self._tables: dict[Source, Table] = {}

    def columns(self, columns: Columns) -> Table:
        """After their activation."""
        ops = self._ops
        if columns.source not in self._tables:
            self._tables[columns.source] = self._table(columns.source)
        table = self._tables[columns.source]
        if columns.width < table.width:
            table = table.fields(ops, columns.start, columns.end)
        if columns.activation == "softmax":
            table = self._turned(table, by_column=False)  # before opset 13, a Softmax takes in all later axes
            return replace(table, tensor=ops("Softmax", table.tensor, axis=2))
        return replace(table, tensor=ops("Sigmoid", table.tensor)) if columns.activation else table

    def boxes(self) -> Boxes:
        layout = self._layout
        tables = [self.columns(level.boxes) for level in layout.levels]
        codings = [level.coding for level in layout.levels if level.coding]
        ways = {(coding.kind, coding.size_gain, table.width) for coding, table in zip(codings, tables, strict=False)}
        if len(codings) == len(tables) and len(ways) == 1:
            priors = np.concatenate([np.hstack(priors_of(coding)) for coding in codings])
            return Boxes(self.joined(tables), layout, codings[0], priors)
        decoded = []
        for level, raw in zip(layout.levels, tables, strict=True):
            table = _four_numbers(self._ops, self._turned(raw, by_column=False) if raw.width > 4 else raw, layout)
            if level.coding:
                table = _decoded(self._ops, table, level.coding, [_lying(table, x) for x in priors_of(level.coding)])
            decoded.append(table)
        return Boxes(self.joined(decoded), layout, None)

    def scores(self, level: Level) -> Table:
        ops = self._ops
        layout = self._layout
        table = self.columns(level.scores)
        if level.objectness:
            objectness = self._turned(self.columns(level.objectness), table.by_column)
            table = replace(table, tensor=ops("Mul", objectness.tensor, table.tensor))
        if layout.geometric_mean:
            table = replace(table, tensor=ops("Sqrt", ops("Relu", table.tensor)))
        if layout.numbers_background:
            return replace(table, tensor=ops("Mul", table.tensor, _lying(table, np.arange(table.width)[None] > 0)))
        if layout.background:
            return table.fields(ops, 1) if layout.background == "first" else table.fields(ops, 0, table.width - 1)
        return table

    def extras(self, level: Level) -> Table:
        assert level.extras
        table = self.columns(level.extras)
        if not (level.coding and self._layout.point_width):
            return table
        factors, shifts = (_lying(table, x) for x in point_priors(level.coding, table.width, self._layout.point_width))
        return replace(table, tensor=self._ops("Add", self._ops("Mul", table.tensor, factors), shifts))

    def joined(self, tables: Sequence[Table]) -> Table:
        first = tables[0]
        if len(tables) == 1:
            return first
        parts = [self._turned(table, first.by_column).tensor for table in tables]
        whole = self._ops("Concat", *parts, axis=3 - first.axis)
        return replace(first, tensor=whole, count=sum(table.count for table in tables))

    def _table(self, source: Source) -> Table:
        ops = self._ops
        x = self._tensors[source.output]
        if source.stacked > 1:
            x = ops.reshape(x, source.stacked, source.width, source.rows // source.stacked)
            x = ops("Transpose", x, perm=[0, 1, 3, 2])
            return Table(ops.reshape(x, source.rows, source.width), source.rows, source.width)
        shape = [source.width, source.rows] if source.by_column else [source.rows, source.width]
        if list(self._shapes[source.output]) != shape:
            x = ops.reshape(x, *shape)
        return Table(x, source.rows, source.width, source.by_column)

    def _turned(self, table: Table, by_column: bool) -> Table:
        if table.by_column == by_column:
            return table
        return replace(table, tensor=self._ops("Transpose", table.tensor, perm=[0, 2, 1]), by_column=by_column)


def _four_numbers(ops: Ops, table: Table, layout: Layout) -> Table:
    """With x first. A table of more than four has bins for each, and lies by row."""
    if table.width > 4:
        bins = table.width // 4
        logits = ops.reshape(table.tensor, table.count * 4, bins)
        weighted = ops("Mul", ops("Softmax", logits, axis=2), np.arange(bins).reshape(1, 1, bins))
        table = Table(ops.reshape(ops.reduce("ReduceSum", weighted, [2]), table.count, 4), table.count, 4)
    if layout.y_first:
        table = replace(table, tensor=ops("Gather", table.tensor, ops.integers(*SWAPPED), axis=table.axis))
    return table


def _decoded(ops: Ops, table: Table, coding: Coding, priors: Sequence[gs.Variable | np.ndarray]) -> Table:
    origins, steps, sizes = priors
    first = table.fields(ops, 0, 2).tensor
    second = table.fields(ops, 2).tensor
    if coding.kind == "distances":
        near = ops("Sub", origins, ops("Mul", first, steps))
        far = ops("Add", origins, ops("Mul", second, steps))
        return replace(table, tensor=ops("Concat", near, far, axis=table.axis))
    if coding.kind == "darknet":
        first = ops("Sigmoid", first)
    if coding.kind == "squares":
        size = ops("Mul", ops("Mul", ops("Mul", second, second), 4.0), sizes)
    else:
        second = ops("Mul", second, coding.size_gain) if coding.size_gain != 1 else second
        size = ops("Mul", ops("Exp", ops("Min", second, LARGEST_SIZE_LOGIT)), sizes)
    centre = ops("Add", ops("Mul", first, steps), origins)
    return replace(table, tensor=ops("Concat", centre, size, axis=table.axis))


def _lying(table: Table, values: np.ndarray) -> np.ndarray:
    """A constant with a row for each box, as the table lies."""
    return (values.T if table.by_column else values)[None]
