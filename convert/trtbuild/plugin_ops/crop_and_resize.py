"""Bilinear crops of a feature map, one for each box."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from .nodes import MAX_SIDE, Array, Attributes, add_node, within

OP = "BuildEngineCropAndResize"


def add_crop_and_resize(
    graph: gs.Graph,
    features: gs.Tensor,
    boxes: gs.Tensor,
    *,
    width: int,
    height: int,
    crop_width: int = 7,
    crop_height: int = 7,
    name: str = "crops",
) -> gs.Variable:
    """Boxes are in the pixels of an input of `width` by `height`. Returns (N, boxes, channels, rows, columns)."""
    within(OP, width=(width, 1, MAX_SIDE), height=(height, 1, MAX_SIDE))
    within(OP, crop_width=(crop_width, 1, MAX_SIDE), crop_height=(crop_height, 1, MAX_SIDE))
    count = boxes.shape[1] if boxes.shape else f"{name}_count"
    channels = features.shape[1] if features.shape else f"{name}_channels"
    attributes = {"crop_size": [crop_height, crop_width], "input_size": [height, width]}
    outputs = {name: (np.float32, [count, channels, crop_height, crop_width])}
    return add_node(graph, OP, [features, boxes], attributes, outputs)[0]


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    features, boxes = inputs
    size = attributes["input_size"]
    crop = attributes["crop_size"]
    above, below, down = (a[..., :, None] for a in _taps(boxes[..., 1::2], crop[0], size[0], features.shape[2]))
    left, right, across = (a[..., None, :] for a in _taps(boxes[..., 0::2], crop[1], size[1], features.shape[3]))
    image = np.arange(len(features)).reshape(-1, 1, 1, 1)

    def along(row: Array) -> Array:
        first = features[image, :, row, left]
        return np.asarray(first + (features[image, :, row, right] - first) * across[..., None])

    top = along(above)
    return [np.ascontiguousarray(np.moveaxis(top + (along(below) - top) * down[..., None], -1, 2))]


def _taps(spans: Array, steps: int, pixels: int, cells: int) -> tuple[Array, Array, Array]:
    share = np.arange(steps, dtype=np.float32) / (steps - 1) if steps > 1 else np.array([0.5], np.float32)
    low, high = spans[..., :1], spans[..., 1:]
    position = np.fmin(np.fmax((low + (high - low) * share) / pixels * (cells - 1), 0), cells - 1)
    before = position.astype(np.int64)
    return before, np.minimum(before + 1, cells - 1), position - before.astype(np.float32)
