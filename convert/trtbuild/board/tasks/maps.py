"""Maps with a value for each pixel: enlarging them to a frame or a picture, and packing them. Needs NumPy."""

import base64
import zlib
from typing import Any, Dict, Optional, Sequence, Tuple

import numpy as np

from ..base.placement import Placement, cut_at, seen_span
from .base import View

Size = Optional[Sequence[int]]  # width and height

NOTHING = -1  # in a map: a pixel that the network did not see, or that no object covers

_KEPT_SIDE = 320  # bounds what a manifest carries


def nearest_cells(placement: Placement, canvas: Sequence[int], axis: int, cells: int) -> Any:
    """For each column or row of `seen_span`, the one of the `cells` across the input in which its centre lies."""
    centres = (np.arange(*seen_span(placement, canvas, axis)) + 0.5) * placement["scale"][axis]
    return ((centres + placement["offset"][axis]) * cells / canvas[axis]).astype(int).clip(0, cells - 1)


def nearest(mask: Any, placement: Placement, canvas: Sequence[int]) -> Any:
    columns, rows = (nearest_cells(placement, canvas, axis, mask.shape[1 - axis]) for axis in (0, 1))
    return framed(mask[rows][:, columns], placement, canvas)


def framed(seen: Any, placement: Placement, canvas: Sequence[int]) -> Any:
    (left, right), (top, bottom) = (seen_span(placement, canvas, axis) for axis in (0, 1))
    mask = np.full(placement["size"][::-1], -1).astype(seen.dtype)
    mask[top:bottom, left:right] = seen
    return mask


def blend(placement: Placement, canvas: Sequence[int], cells: Sequence[int], axis: int, pixels: Any) -> Any:
    """The matrix that enlarges a run of the `cells` that cover the input to these pixels, and that run."""
    between, spans = cut_at(placement, canvas, cells)
    (low, high) = spans[axis]
    (first, last) = seen_span(placement, canvas, axis)
    to_pixels, read = _bilinear(low + (pixels - first + 0.5) * (high - low) / (last - first), low, high)
    if between[axis] == cells[axis]:
        return to_pixels, read
    to_between, read = _bilinear((np.arange(read.start, read.stop) + 0.5) * cells[axis] / between[axis], 0, cells[axis])
    return np.dot(to_pixels, to_between), read


def _bilinear(centres: Any, low: int, high: int) -> Tuple[Any, slice]:
    positions = (centres - 0.5).clip(low, high - 1)
    read = slice(int(positions[0]), min(int(positions[-1]) + 2, high))
    distances = np.abs((positions[:, None] - np.arange(read.start, read.stop)).astype(np.float32))
    return np.maximum(1 - distances, 0), read


def from_frame(values: Any, view: Optional[View]) -> Any:
    """A map of a camera's frame, at the size of the picture that the frame was made of."""
    if view is None:
        return values
    centres = [(np.arange(view.size[axis]) + 0.5) * view.scale[axis] + view.offset[axis] for axis in (0, 1)]
    return values.take(centres[1].astype(int), 0, mode="clip").take(centres[0].astype(int), 1, mode="clip")


def unpacked(shape: Sequence[int], data: str) -> Any:
    values = zlib.decompressobj().decompress(base64.b64decode(data), 2 * _KEPT_SIDE**2)
    return np.frombuffer(values, "<i2").reshape(shape)


def packed(values: Any) -> Dict[str, Any]:
    """Whole numbers of 16 bits, made smaller, for a manifest."""
    step = -(-max(values.shape) // _KEPT_SIDE)
    small = values[tuple(np.s_[min(step // 2, side - 1) :: step] for side in values.shape)].astype("<i2")
    return {"shape": list(small.shape), "data": base64.b64encode(zlib.compress(small.tobytes())).decode()}


def whole_mask(left: int, top: int, inside: Any, size: Sequence[int]) -> Any:
    """Booleans of `size`, from those of a part."""
    mask = np.zeros((size[1], size[0]), bool)
    mask[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return mask
