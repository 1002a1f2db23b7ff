"""Rotated boxes: centre, width, height and angle in radians, along the last axis. Needs NumPy."""

from typing import Any, Sequence

import numpy as np

EPSILON = 1e-7
NEARLY_EVEN = 0.01  # a letterbox scales its two axes alike, but for rounding


def probiou(first: Any, second: Any) -> Any:
    """One minus the Hellinger distance between the boxes' Gaussians. The two broadcast."""
    a, b, c = (one + other for one, other in zip(_covariance(first), _covariance(second)))
    x, y = first[..., 0] - second[..., 0], first[..., 1] - second[..., 1]
    determinant = np.maximum(a * b - c * c, 0)
    areas = np.abs(first[..., 2] * first[..., 3] * second[..., 2] * second[..., 3])
    apart = (a * y * y + b * x * x - 2 * c * x * y) / (determinant + EPSILON) / 4
    distance = apart + np.log(determinant / (areas / 36 + EPSILON) + EPSILON) / 2
    return 1 - np.sqrt(1 - np.exp(-np.clip(distance, EPSILON, 100)) + EPSILON)


def _covariance(boxes: Any) -> Sequence[Any]:
    along, across, cos, sin = boxes[..., 2] ** 2 / 12, boxes[..., 3] ** 2 / 12, *_turn(boxes)
    return along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin


def _turn(boxes: Any) -> Sequence[Any]:
    return np.cos(boxes[..., 4]), np.sin(boxes[..., 4])


def enclosing(boxes: Any) -> Any:
    """The corners of the upright box around each."""
    cos, sin = np.abs(_turn(boxes))
    half = np.stack([boxes[..., 2] * cos + boxes[..., 3] * sin, boxes[..., 2] * sin + boxes[..., 3] * cos], -1) / 2
    return np.concatenate([boxes[..., :2] - half, boxes[..., :2] + half], -1)


def corners(box: Sequence[float]) -> Any:
    """(4, 2), in order around one box."""
    cos, sin = _turn(np.array(box))
    halves = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * box[2:4] / 2
    return np.dot(halves, [[cos, sin], [-sin, cos]]) + box[:2]


def moved(boxes: Any, scale: Sequence[float], offset: Sequence[float]) -> Any:
    """From the input to the frame. A stretch makes a parallelogram, whose first side and area the result keeps."""
    centre = (boxes[..., :2] - offset) / scale
    ratio = scale[0] / scale[1]
    if abs(ratio - 1) < NEARLY_EVEN:
        return np.concatenate([centre, boxes[..., 2:4] / scale, boxes[..., 4:]], -1)
    cos, sin = _turn(boxes)
    growth = np.hypot(cos, ratio * sin)
    angle = boxes[..., 4] + np.arctan((ratio - 1) * sin * cos / (cos**2 + ratio * sin**2))
    rest = np.stack([boxes[..., 2] * growth / scale[0], boxes[..., 3] / growth / scale[1], angle], -1)
    return np.concatenate([centre, rest], -1)
