"""From a detector's raw outputs to its final results, as the engine's own decoding gives them. Needs NumPy."""

from typing import Any, Dict, List, Mapping, Optional, Tuple

import numpy as np

from ...base.nms_limits import CANDIDATES_HIT
from ...base.placement import placement_of
from . import rotated
from .layouts import Layout
from .proposals import Proposals, read_proposals
from .stored import layout_of

DEFAULTS = {"score": 0.25, "iou": 0.45, "max_detections": 100, "classes": None, "across_classes": False}

_MOST_CANDIDATES = 30000


def decode(
    outputs: Mapping[str, Any], model: Mapping[str, Any], detect: Optional[Mapping[str, Any]] = None
) -> Dict[str, Any]:
    """`detect` changes the default settings."""
    head = model["head"]
    layout = layout_of(head)
    raw = [np.asarray(outputs[name], np.float32) for name in head["outputs"]]
    settings = {**DEFAULTS, **(detect or {})}
    with np.errstate(all="ignore"):  # a broken engine gives NaN, which its checks report
        rows = [_decode_row([x[row] for x in raw], layout, model, settings) for row in range(len(raw[0]))]
    results = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    return results if layout.prototypes is None else {**results, "mask_prototypes": raw[layout.prototypes]}


def _decode_row(raw: List[Any], layout: Layout, model: Mapping[str, Any], detect: Mapping[str, Any]) -> Dict[str, Any]:
    head = model["head"]
    limit = detect["max_detections"]
    found = read_proposals(raw, layout)
    index, labels, scores = _candidates(found, layout, detect)
    most = (detect.get("candidates") or _MOST_CANDIDATES) if layout.nms else layout.most or limit
    limits = CANDIDATES_HIT * bool(layout.nms and len(index) > most)
    index = index[:most]
    labels = labels[:most]
    scores = scores[:most]
    unit = np.array(head["input"] if layout.normalized else [1, 1], np.float32)
    boxes = found.boxes[index] * np.tile(unit, 2)
    if head["task"] == "obb":
        boxes = np.c_[boxes, found.extras[index, -1]]
    elif not found.are_corners:
        boxes = np.c_[boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]
    groups = np.zeros_like(labels) if detect["across_classes"] else labels
    kept = _SUPPRESSIONS[layout.nms](boxes, groups, detect["iou"], limit) if layout.nms else slice(limit)
    results = {"boxes": boxes[kept], "scores": scores[kept]}
    if head["task"] == "obb":
        results.update(boxes=rotated.enclosing(boxes[kept]), rotated_boxes=boxes[kept])
    elif head["task"] == "segment":
        results["masks"] = found.extras[index[kept]]
    elif head["task"] == "pose":
        points = found.extras[index[kept]].reshape(-1, *head["keypoints"])
        seen = points[..., 2:] if points.shape[2] == 3 else np.ones_like(points[..., :1])
        results["keypoints"] = np.concatenate([points[..., :2] * unit, seen], -1)
    if model.get("camera"):
        _to_frame(results, placement_of(model))
    return {
        "num_detections": np.array([len(results["scores"])], np.int32),
        **{name: _padded(values, limit, 0, np.float32) for name, values in results.items()},
        "classes": _padded(labels[kept], limit, -1, np.int32),
        "limits_hit": np.array([limits], np.int32),
    }


def counts_each_class(layout: Layout, across_classes: bool) -> bool:
    """Whether a box is a candidate for each of its classes, or only for its best."""
    return layout.each_class and not across_classes


def _candidates(found: Proposals, layout: Layout, detect: Mapping[str, Any]) -> Tuple[Any, Any, Any]:
    """The row, class and score of each, the best first."""
    threshold = np.float32(detect["score"])
    if found.labels is not None:
        index = np.flatnonzero(found.scores > threshold)
        labels = found.labels[index].astype(int)
        scores = found.scores[index]
    else:
        index = np.flatnonzero(found.scores.max(1) > threshold)
        if counts_each_class(layout, detect["across_classes"]):
            rows, labels = np.nonzero(found.scores[index] > threshold)
            index = index[rows]
        else:
            labels = found.scores[index].argmax(1)
        scores = found.scores[index, labels]
    order = np.argsort(-scores, kind="mergesort")
    order = order[np.isin(labels[order], detect["classes"])] if detect["classes"] else order
    return index[order], labels[order], scores[order]


def _greedy(boxes: Any, groups: Any, iou: float, limit: int) -> List[int]:
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    left = np.ones(len(boxes), bool)
    kept: List[int] = []
    while len(kept) < limit and left.any():
        best = int(left.argmax())
        kept.append(best)
        left[best] = False
        rivals = np.flatnonzero(left & (groups == groups[best]))
        sides = np.minimum(boxes[rivals, 2:], boxes[best, 2:]) - np.maximum(boxes[rivals, :2], boxes[best, :2])
        overlap = np.maximum(sides, 0).prod(1)
        left[rivals] = overlap <= iou * (areas[rivals] + areas[best] - overlap)
    return kept


def _one_pass(boxes: Any, groups: Any, iou: float, limit: int) -> List[int]:
    """Even a box that is suppressed suppresses those below it."""
    kept: List[int] = []
    for index in range(len(boxes)):
        if len(kept) == limit:
            break
        if not (rotated.probiou(boxes[:index][groups[:index] == groups[index]], boxes[index]) > iou).any():
            kept.append(index)
    return kept


_SUPPRESSIONS = {"greedy": _greedy, "rotated": _one_pass}


def _to_frame(results: Dict[str, Any], placement: Mapping[str, Any]) -> None:
    def points(values: Any) -> Any:
        return ((values - placement["offset"]) / placement["scale"]).clip(0, placement["size"])

    results["boxes"] = points(results["boxes"].reshape(-1, 2, 2)).reshape(-1, 4)
    if "keypoints" in results:
        results["keypoints"][..., :2] = points(results["keypoints"][..., :2])
    if "rotated_boxes" in results:
        results["rotated_boxes"] = rotated.moved(results["rotated_boxes"], placement["scale"], placement["offset"])


def _padded(values: Any, length: int, filler: int, dtype: Any) -> Any:
    padded = np.full((length, *values.shape[1:]), filler, dtype)
    padded[: len(values)] = values
    return padded
