"""Reads one sample of each layout of raw outputs in NumPy, as the host's families do in the graph."""

from typing import Any, Callable, Dict, List, Mapping, NamedTuple

import numpy as np

Head = Mapping[str, Any]

LARGEST_SIZE_LOGIT = 30.0  # keeps a box's area finite in FP32, so that no IoU is NaN


class Proposals(NamedTuple):
    boxes: Any  # (M, 4)
    are_corners: bool  # else centre and size
    scores: Any  # (M, classes), or (M,) beside `labels`
    labels: Any = None
    extras: Any = None  # (M, E): mask weights, keypoints or the angle


def cells_of(columns: int, rows: int) -> Any:
    """(rows * columns, 2): each cell's column and row, row by row."""
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2)


def grids_of(head: Head) -> Any:
    """(A, 3): the column, row and stride of each cell of the head's `strides`."""
    width, height = head["input"]
    grids = [(cells_of(-(-width // stride), -(-height // stride)), stride) for stride in head["strides"]]
    return np.concatenate([np.c_[cells, np.full(len(cells), stride)] for cells, stride in grids])


def _sigmoid(x: Any) -> Any:
    return np.exp(-np.logaddexp(np.float32(0), -x))


def _softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _anchored(raw: List[Any], head: Head) -> Proposals:
    boxes = []
    scores = []
    for x, level in zip(raw, head["levels"]):
        x = x if x.ndim == 4 else x.reshape(len(level["anchors"]), -1, *x.shape[1:]).transpose(0, 2, 3, 1)
        count, rows, columns, fields = x.shape
        x = x.reshape(count, rows * columns, fields)
        if level["new_coords"]:
            x = _sigmoid(x) if level.get("logits") else x
            offset = x[..., :2]
            size = 4 * x[..., 2:4] ** 2
            objectness = x[..., 4:5]
            classes = x[..., 5:]
        else:
            offset = _sigmoid(x[..., :2])
            objectness = _sigmoid(x[..., 4:5])
            size = np.exp(np.minimum(x[..., 2:4], LARGEST_SIZE_LOGIT))
            classes = (_softmax if level["softmax"] else _sigmoid)(x[..., 5:])
        place = offset * level["scale_x_y"] - (level["scale_x_y"] - 1) / 2 + cells_of(columns, rows)
        centre = place * np.divide(head["input"], [columns, rows])
        boxes.append(np.concatenate([centre, size * np.array(level["anchors"])[:, None]], -1).reshape(-1, 4))
        scores.append((objectness * classes).reshape(-1, fields - 5))
    return Proposals(np.concatenate(boxes), False, np.concatenate(scores))


def _objectness(raw: List[Any], head: Head) -> Proposals:
    x = raw[0]
    boxes = raw[0][:, :4]
    if head.get("strides"):
        grids = grids_of(head)
        boxes = np.c_[x[:, :2] + grids[:, :2], np.exp(np.minimum(x[:, 2:4], LARGEST_SIZE_LOGIT))] * grids[:, 2:]
    return Proposals(boxes, False, x[:, 4:5] * x[:, 5:])


def _scores(raw: List[Any], head: Head) -> Proposals:
    x = raw[0].T if head["by_column"] else raw[0]
    end = 4 + head["classes"]
    return Proposals(x[:, :4], head["corners"], x[:, 4:end], extras=x[:, end:])


def _picked(raw: List[Any], head: Head) -> Proposals:
    return Proposals(raw[0][:, :4], head["corners"], raw[0][:, 4], raw[0][:, 5], raw[0][:, 6:])


def _lists(raw: List[Any], _head: Head) -> Proposals:
    boxes, scores, labels = raw[:3]
    return Proposals(boxes, True, scores * (np.arange(len(scores)) < raw[3]) if raw[3:] else scores, labels)


def _queries(raw: List[Any], head: Head) -> Proposals:
    scores = (_softmax if head["softmax"] else _sigmoid)(raw[0])
    return Proposals(raw[1], False, scores[:, : head["classes"]])


LAYOUTS: Dict[str, Callable[[List[Any], Head], Proposals]] = {
    "anchored": _anchored,
    "objectness": _objectness,
    "scores": _scores,
    "picked": _picked,
    "lists": _lists,
    "queries": _queries,
}
