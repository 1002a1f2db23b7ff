"""EfficientNMS_TRT, which comes with TensorRT and ends many exported detectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from .nodes import Array, Attributes
from .suppression import best, survivors

OP = "EfficientNMS_TRT"
DEFAULTS: Attributes = {
    "score_threshold": 0.5,
    "iou_threshold": 0.5,
    "max_output_boxes": 100,
    "background_class": -1,
    "score_activation": 0,
    "class_agnostic": 0,
    "box_coding": 0,
}

_CANDIDATES = 4096


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    """The count, boxes as corners, scores and classes. Rows beyond the count are zeros."""
    settings = {**DEFAULTS, **attributes}
    boxes, scores, *anchors = (x.astype(np.float32) for x in inputs)
    (batch, count, classes) = scores.shape
    limit = settings["max_output_boxes"]
    boxes = _corners(boxes.reshape(batch, count, -1, 4), [x[:, :, None] for x in anchors], settings["box_coding"])
    boxes = np.broadcast_to(boxes, (batch, count, classes, 4)).reshape(batch, -1, 4)
    with np.errstate(over="ignore"):
        scores = (1 / (1 + np.exp(-scores)) if settings["score_activation"] else scores).reshape(batch, -1)
    labels = np.tile(np.arange(classes), count)
    rivals = np.zeros_like(labels) if settings["class_agnostic"] else labels
    found = [
        np.zeros((batch, *shape), dtype) for shape, dtype in zip(shapes(limit), dtypes(inputs[0].dtype), strict=True)
    ]
    for row in range(batch):
        eligible = (scores[row] >= np.float32(settings["score_threshold"])) & (labels != settings["background_class"])
        order = best(scores[row], eligible, _CANDIDATES)
        kept = order[survivors(_ordered(boxes[row, order]), rivals[order], settings["iou_threshold"], limit)]
        found[0][row] = len(kept)
        for output, source in zip(found[1:], (boxes[row], scores[row], labels), strict=True):
            output[row, : len(kept)] = source[kept]
    return found


def shapes(limit: int) -> list[tuple[int, ...]]:
    """Of the outputs, after the batch."""
    return [(1,), (limit, 4), (limit,), (limit,)]


def dtypes(floats: DTypeLike) -> list[DTypeLike]:
    return [np.int32, floats, floats, np.int32]


def _ordered(boxes: Array) -> Array:
    first, second = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)


def _corners(boxes: Array, anchors: list[Array], is_centred: int) -> Array:
    if not is_centred:
        return _ordered(boxes) + _ordered(anchors[0]) if anchors else boxes
    centre = boxes[..., :2]
    size = boxes[..., 2:]
    if anchors:
        centre = centre * anchors[0][..., 2:] + anchors[0][..., :2]
        size = np.exp(size) * anchors[0][..., 2:]
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)
