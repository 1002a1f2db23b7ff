"""YOLO's raw heads to detections: decoding and per-class NMS."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from .nodes import MAX_ANCHORS, MAX_ROWS, MAX_SIDE, Array, Attributes, add_node, within
from .suppression import best, survivors
from .yolo_layer import YoloLayer

OP = "BuildEngineYoloDetect"


def add_yolo_detect(
    graph: gs.Graph,
    heads: Sequence[YoloLayer],
    *,
    width: int,
    height: int,
    score: float,
    iou: float,
    max_detections: int,
    candidates: int = 512,
) -> list[gs.Variable]:
    """Returns `num_detections`, `boxes`, `scores`, `classes` and `limits_hit`, under those names."""
    anchors = [anchor for head in heads for anchor in head.anchors]
    within(OP, heads=(len(heads), 1, 8), anchors=(len(anchors), 1, MAX_ANCHORS), score=(score, 0, 1), iou=(iou, 0, 1))
    within(OP, width=(width, 1, MAX_SIDE), height=(height, 1, MAX_SIDE))
    within(OP, candidates=(candidates, 1, 4096), max_detections=(max_detections, 1, MAX_ROWS))
    if len({head.classes for head in heads}) > 1:
        raise UsageError("the heads have different numbers of classes", fix="give every head the same `classes`")
    attributes = {
        "anchor_counts": [len(head.anchors) for head in heads],
        "anchors": [float(side) for anchor in anchors for side in anchor],
        "candidates": candidates,
        "classes": heads[0].classes,
        "input_size": [height, width],
        "iou": float(iou),
        "max_detections": max_detections,
        "new_coords": [int(head.new_coords) for head in heads],
        "scale_x_y": [float(head.scale_x_y) for head in heads],
        "score": float(score),
        "softmax": [int(head.softmax) for head in heads],
    }
    tensors = graph.tensors()
    return add_node(
        graph,
        OP,
        [tensors[head.name] for head in heads],
        attributes,
        {
            "num_detections": (np.int32, [1]),
            "boxes": (np.float32, [max_detections, 4]),
            "scores": (np.float32, [max_detections]),
            "classes": (np.int32, [max_detections]),
            "limits_hit": (np.int32, [1]),
        },
    )


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        decoded = [_decode(values, index, attributes) for index, values in enumerate(inputs)]
    all_boxes, all_scores = (np.concatenate(each, axis=1) for each in zip(*decoded, strict=True))
    batch = len(all_boxes)
    rows = attributes["max_detections"]
    count, limits_hit = np.zeros((2, batch, 1), np.int32)
    boxes = np.zeros((batch, rows, 4), np.float32)
    scores = np.zeros((batch, rows), np.float32)
    classes = np.full((batch, rows), -1, np.int32)
    for image in range(batch):
        flat = all_scores[image].ravel()
        passing = flat > np.float32(attributes["score"])
        pairs = best(flat, passing, attributes["candidates"])
        which, labels = np.divmod(pairs, attributes["classes"])
        kept = survivors(all_boxes[image, which], labels, attributes["iou"], rows)
        count[image] = len(kept)
        limits_hit[image] = passing.sum() > attributes["candidates"]
        boxes[image, : len(kept)] = all_boxes[image, which[kept]]
        scores[image, : len(kept)] = flat[pairs[kept]]
        classes[image, : len(kept)] = labels[kept]
    return [count, boxes, scores, classes, limits_hit]


def _decode(values: Array, head: int, attributes: Attributes) -> tuple[Array, Array]:
    batch, _, rows, columns = values.shape
    first = sum(attributes["anchor_counts"][:head])
    count = attributes["anchor_counts"][head]
    anchors = np.array(attributes["anchors"], np.float32).reshape(-1, 1, 1, 2)[first : first + count]
    raw = np.moveaxis(values.reshape(batch, count, 5 + attributes["classes"], rows, columns), 2, -1)
    if attributes["new_coords"][head]:
        active = raw
        growth = 4 * raw[..., 2:4] * raw[..., 2:4]
        shares = raw[..., 5:]
    else:
        active = 1 / (1 + np.exp(-raw))
        growth = np.exp(np.fmin(raw[..., 2:4], 30))
        shares = active[..., 5:]
        if attributes["softmax"][head]:
            shares = np.exp(raw[..., 5:] - raw[..., 5:].max(-1, keepdims=True))
            shares /= shares.sum(-1, keepdims=True)
    scale = np.float32(attributes["scale_x_y"][head])
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).astype(np.float32)
    stride = np.array(attributes["input_size"][::-1], np.float32) / np.array([columns, rows], np.float32)
    centre = (active[..., :2] * scale - (scale - 1) / 2 + cells) * stride
    half = growth * anchors / 2
    objectness = active[..., 4:5]
    scores = np.where(objectness > np.float32(attributes["score"]), objectness * shares, 0)
    boxes = np.concatenate([centre - half, centre + half], -1)
    total = count * rows * columns
    return boxes.reshape(batch, total, 4), scores.reshape(batch, total, attributes["classes"])
