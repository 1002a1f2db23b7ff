"""Faster R-CNN's region proposals, from one level of a region proposal network."""

import math
from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from .nodes import MAX_ANCHORS, MAX_ROWS, MAX_SIDE, Array, Attributes, add_node, within
from .suppression import best, survivors

OP = "BuildEngineProposal"
_LARGEST_GROWTH = np.float32(math.log(1000 / 16))


def add_proposal(
    graph: gs.Graph,
    scores: gs.Tensor,
    deltas: gs.Tensor,
    *,
    anchors: Sequence[Sequence[float]],
    stride: float,
    width: int,
    height: int,
    min_size: float = 1.0,
    iou: float = 0.7,
    candidates: int = 6000,
    max_proposals: int = 300,
    name: str = "proposal",
) -> list[gs.Variable]:
    """Returns the count, the boxes and their scores. An anchor is x1, y1, x2, y2 at the first cell."""
    within(OP, anchors=(len(anchors), 1, MAX_ANCHORS), width=(width, 1, MAX_SIDE), height=(height, 1, MAX_SIDE))
    within(OP, stride=(stride, 1, MAX_SIDE), min_size=(min_size, 0, MAX_SIDE), iou=(iou, 0, 1))
    within(OP, candidates=(candidates, 1, MAX_ROWS), max_proposals=(max_proposals, 1, MAX_ROWS))
    attributes = {
        "anchors": [float(value) for anchor in anchors for value in anchor],
        "candidates": candidates,
        "input_size": [height, width],
        "iou": float(iou),
        "max_proposals": max_proposals,
        "min_size": float(min_size),
        "stride": float(stride),
    }
    return add_node(
        graph,
        OP,
        [scores, deltas],
        attributes,
        {
            f"{name}_count": (np.int32, [1]),
            f"{name}_boxes": (np.float32, [max_proposals, 4]),
            f"{name}_scores": (np.float32, [max_proposals]),
        },
    )


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    all_scores, deltas = inputs
    batch = len(all_scores)
    rows = attributes["max_proposals"]
    count = np.zeros((batch, 1), np.int32)
    boxes = np.zeros((batch, rows, 4), np.float32)
    scores = np.zeros((batch, rows), np.float32)
    for image in range(batch):
        flat = all_scores[image].ravel()
        chosen = best(flat, ~np.isnan(flat), attributes["candidates"])
        moved = _move_anchors(deltas[image], attributes)[chosen]
        large = (moved[:, 2:] - moved[:, :2] >= np.float32(attributes["min_size"])).all(axis=1)
        chosen = chosen[large]
        moved = moved[large]
        kept = survivors(moved, np.zeros(len(moved)), attributes["iou"], rows)
        count[image] = len(kept)
        boxes[image, : len(kept)] = moved[kept]
        scores[image, : len(kept)] = flat[chosen[kept]]
    return [count, boxes, scores]


def _move_anchors(deltas: Array, attributes: Attributes) -> Array:
    _, rows, columns = deltas.shape
    anchors = np.array(attributes["anchors"], np.float32).reshape(-1, 1, 1, 4)
    deltas = np.moveaxis(deltas.reshape(len(anchors), 4, rows, columns), 1, -1)
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).astype(np.float32)
    size = anchors[..., 2:] - anchors[..., :2]
    centre = cells * np.float32(attributes["stride"]) + anchors[..., :2] + size / 2 + deltas[..., :2] * size
    half = size / 2 * np.exp(np.fmin(deltas[..., 2:], _LARGEST_GROWTH))
    corners = np.concatenate([centre - half, centre + half], -1).reshape(-1, 4)
    return np.asarray(np.fmin(np.fmax(corners, 0), np.array(attributes["input_size"][::-1] * 2, np.float32)))
