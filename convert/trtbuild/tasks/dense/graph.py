"""Replaces a model's map with one in known units, at the frame's size. The board's `Decoder.decode` is its twin."""

from collections.abc import Collection

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import FLOW, UNSEEN, Decoder
from ...board.tasks.dense.resampling import taps_of
from ...graph.ops import Ops
from ..graph import batch_of, take_outputs


def add_map(graph: gs.Graph, head: Json, others: Collection[str]) -> None:
    decoder = Decoder(head)
    ops = Ops(graph, "dense")
    batch = batch_of(graph, head)
    kept = [tensor for tensor in graph.outputs if tensor.name in others]
    (x,) = take_outputs(ops, head, [decoder.kind])
    x = _as_planes(ops, x, decoder)
    if any(factor != 1 for factor in decoder.factors):
        x = ops("Mul", x, np.reshape(decoder.factors, (1, -1, 1, 1)))
    for axis in (0, 1):
        x = _enlarged(ops, x, decoder, axis)
    width, height = decoder.placement["size"]
    down, across = decoder.seen
    margins = (0, 0, down.start, across.start, 0, 0, height - down.stop, width - across.stop)
    if any(margins):
        x = ops("Pad", x, ops.integers(*margins), UNSEEN)
    graph.outputs = []
    if decoder.kind == FLOW:
        ops.output(ops("Transpose", x, perm=[0, 2, 3, 1]), FLOW, np.float32, [batch, height, width, 2])
    else:
        ops.output(ops.reshape(x, height, width), decoder.kind, np.float32, [batch, height, width])
    graph.outputs += kept
    graph.cleanup()


def _as_planes(ops: Ops, x: gs.Variable, decoder: Decoder) -> gs.Variable:
    """(N, channels, rows, columns)"""
    width, height = decoder.head["cells"]
    channels = int(np.prod(decoder.head["shapes"][0])) // (width * height)
    if decoder.head["channels_last"]:
        x = ops("Transpose", ops.reshape(x, height, width, channels), perm=[0, 3, 1, 2])
    else:
        x = ops.reshape(x, channels, height, width)
    return ops.slice(x, 1, 0, decoder.channels) if channels > decoder.channels else x


def _enlarged(ops: Ops, x: gs.Variable, decoder: Decoder, axis: int) -> gs.Variable:
    """Resize cannot start within a cell, as a letterbox or a region may."""
    cells = decoder.head["cells"]
    taps = taps_of(decoder.placement, decoder.head["input"], cells, axis, decoder.aligns_corners)
    blends = taps.weight.max() > 1e-6
    if not blends and np.array_equal(taps.first, np.arange(cells[axis])):
        return x
    first = ops("Gather", x, ops.constant(taps.first, np.int32), axis=3 - axis)
    if not blends:
        return first
    second = ops("Gather", x, ops.constant(taps.second, np.int32), axis=3 - axis)
    weight = taps.weight.reshape((1, 1, -1, 1) if axis else (1, 1, 1, -1))
    return ops("Add", first, ops("Mul", ops("Sub", second, first), weight))
