"""Bilinear enlarging of a map to a frame or a picture. The engine and NumPy use the same taps. Needs NumPy."""

import math
from typing import Any, NamedTuple, Sequence

import numpy as np

from ...base.placement import Placement, seen_span


class Taps(NamedTuple):
    """For each column or row that the network sees: the two cells that it blends, and the second's weight."""

    first: Any
    second: Any
    weight: Any


def taps_of(placement: Placement, canvas: Sequence[int], cells: Sequence[int], axis: int, aligns_corners: bool) -> Taps:
    """The map's `cells` cover the `canvas`. Those in a letterbox's bars are never read."""
    start, end = seen_span(placement, canvas, axis)
    zoom = placement["scale"][axis] * cells[axis] / canvas[axis]
    origin = placement["offset"][axis] * cells[axis] / canvas[axis]
    low = min(max(math.ceil(start * zoom + origin - 0.5), 0), cells[axis] - 1)
    high = max(min(math.ceil(end * zoom + origin - 0.5), cells[axis]) - 1, low)
    if aligns_corners:
        positions = np.linspace(low, high, max(end - start, 0))
    else:
        positions = ((np.arange(start, end) + 0.5) * zoom + origin - 0.5).clip(low, high)
    first = np.floor(positions + 1e-6).astype(np.int32)
    return Taps(first, np.minimum(first + 1, high), (positions - first).clip(0).astype(np.float32))


def enlarged(values: Any, placement: Placement, canvas: Sequence[int], aligns_corners: bool, unseen: float) -> Any:
    """`values` is (rows, columns, channels)."""
    cells = values.shape[1::-1]
    for axis in (0, 1):
        taps = taps_of(placement, canvas, cells, axis, aligns_corners)
        first = values.take(taps.first, 1 - axis)
        second = values.take(taps.second, 1 - axis)
        values = first + (second - first) * taps.weight.reshape([-1] + [1] * (axis + 1))
    left, top = (seen_span(placement, canvas, axis)[0] for axis in (0, 1))
    width, height = placement["size"]
    whole = np.full((height, width, values.shape[2]), unseen, np.float32)
    whole[top : top + values.shape[0], left : left + values.shape[1]] = values
    return whole
