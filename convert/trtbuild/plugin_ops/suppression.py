"""The selection and the greedy NMS that the detection plugins share."""

import numpy as np

from .nodes import Array


def best(scores: Array, eligible: Array, limit: int) -> Array:
    """The indices of the best eligible scores, best first. Of equal scores the lower index wins."""
    indices = np.flatnonzero(eligible)
    return indices[np.argsort(-scores[indices], kind="stable")[:limit]]


def survivors(boxes: Array, labels: Array, iou: float, limit: int) -> list[int]:
    """Of boxes that come best first, those that no better survivor of their label overlaps by more than `iou`."""
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    waiting = np.ones(len(boxes), bool)
    kept: list[int] = []
    while waiting.any() and len(kept) < limit:
        index = int(waiting.argmax())
        kept.append(index)
        sides = np.minimum(boxes[index, 2:], boxes[:, 2:]) - np.maximum(boxes[index, :2], boxes[:, :2])
        both = np.prod(np.maximum(sides, 0), axis=1)
        waiting &= ~((both > np.float32(iou) * (areas[index] + areas - both)) & (labels == labels[index]))
        waiting[index] = False
    return kept
