"""Boxes in space: x, y and z of the centre, length, width, height, and the yaw from x towards y. Needs NumPy.

A function that takes `maths` computes with nothing else, so that it serves NumPy and the engine's graph alike.
"""

from typing import Any, NamedTuple, Sequence, Tuple

import numpy as np

_TINY = 1e-12
_NOISE = 1e-4  # in square metres: what FP32 leaves of the shared area of two boxes that are apart


class Footprint(NamedTuple):
    """The rectangles that some boxes stand on. Each field is an array."""

    x: Any
    y: Any
    length: Any
    width: Any
    cos: Any  # of the yaw
    sin: Any

    @classmethod
    def of(cls, maths: Any, box: Any) -> "Footprint":
        """`box` has an array for each of the seven numbers."""
        return cls(box[0], box[1], box[3], box[4], maths.cos(box[6]), maths.sin(box[6]))


def shared_area(maths: Any, first: Footprint, second: Footprint) -> Any:
    """The two broadcast.

    In the first box's frame, pressing the second's outline into the first leaves the outline of what they share. The
    integral of x dy around it is the area. That needs no sorting of corners, and no special case where edges coincide.
    """
    centre = _in_frame_of(first, second.x - first.x, second.y - first.y)
    cos, sin = _in_frame_of(first, second.cos, second.sin)
    along = (cos * second.length, sin * second.length)
    across = (sin * second.width * -1, cos * second.width)
    half_length = first.length * 0.5
    half_width = first.width * 0.5
    lowest = half_width * -1

    xs = _around(centre[0], along[0], across[0])
    ys = _around(centre[1], along[1], across[1])
    pressed = [maths.minimum(maths.maximum(y, lowest), half_width) for y in ys]
    slopes = [dx * dy / (dy * dy + _TINY) for dx, dy in (along, across)]
    parts = []
    for start in range(4):
        end = (start + 1) % 4
        enters, leaves = (xs[start] + (pressed[corner] - ys[start]) * slopes[start % 2] for corner in (start, end))
        parts.append((pressed[end] - pressed[start]) * _mean_pressed(maths, enters, leaves, half_length))
    return maths.maximum(parts[0] + parts[1] + parts[2] + parts[3], 0)


def overlaps_more(maths: Any, first: Footprint, second: Footprint, iou: float) -> Any:
    """Above zero where the IoU is above `iou`."""
    shared = shared_area(maths, first, second)
    return shared * (1 + iou) - (first.length * first.width * iou + _NOISE) - second.length * second.width * iou


def lies_within(first: Footprint, second: Footprint, radius: Any) -> Any:
    """Above zero where the centres are nearer than `radius` on the ground."""
    dx = second.x - first.x
    dy = second.y - first.y
    return radius * radius - dx * dx - dy * dy


def ious(first: Any, second: Any) -> Tuple[Any, Any]:
    """On the ground and in space, of each of the boxes (M, 7) with each of (N, 7)."""
    one = np.asarray(first, np.float64).reshape(-1, 7).T[:, :, None]
    other = np.asarray(second, np.float64).reshape(-1, 7).T[:, None]
    area = shared_area(np, Footprint.of(np, one), Footprint.of(np, other))
    top = np.minimum(one[2] + one[5] / 2, other[2] + other[5] / 2)
    bottom = np.maximum(one[2] - one[5] / 2, other[2] - other[5] / 2)
    volume = area * np.maximum(top - bottom, 0)
    on_ground = area / np.maximum(one[3] * one[4] + other[3] * other[4] - area, _TINY)
    return on_ground, volume / np.maximum(one[3:6].prod(axis=0) + other[3:6].prod(axis=0) - volume, _TINY)


def ground_corners(box: Sequence[float]) -> Any:
    """(4, 2), in order around one box. The second and third are at its front."""
    cos = np.cos(box[6])
    sin = np.sin(box[6])
    xs = _around(box[0], cos * box[3], -sin * box[4])
    ys = _around(box[1], sin * box[3], cos * box[4])
    return np.array([xs, ys]).T


def _in_frame_of(box: Footprint, x: Any, y: Any) -> Tuple[Any, Any]:
    return x * box.cos + y * box.sin, y * box.cos - x * box.sin


def _around(centre: Any, along: Any, across: Any) -> Sequence[Any]:
    """One coordinate of a rectangle's corners, anticlockwise."""
    first = centre - (along + across) * 0.5
    second = first + along
    return [first, second, second + across, first + across]


def _mean_pressed(maths: Any, start: Any, end: Any, half_length: Any) -> Any:
    """The mean along a segment of x held within the box, counted from the box's rear."""
    low = maths.minimum(start, end)
    high = maths.maximum(start, end)
    span = high - low + _TINY

    def twice_mean_beyond(edge: Any) -> Any:
        furthest = maths.maximum(high - edge, 0)
        return maths.minimum(furthest / span, 1) * (furthest + maths.maximum(low - edge, 0))

    return (twice_mean_beyond(half_length * -1) - twice_mean_beyond(half_length)) * 0.5
