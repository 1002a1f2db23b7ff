"""One sample's detections as arrays, and how alike two of them are in box, mask and keypoints. Needs NumPy."""

from typing import Any, Iterator, Mapping, Optional, Tuple

import numpy as np

from ...base.nms_limits import CANDIDATES_HIT
from .masks import mask_in_box

_KEYPOINT_SPREAD = 0.1  # of the box's side: COCO's mean for OKS, which measures by the smaller area of the object
_SURE_POINT = 0.5  # a keypoint's confidence
_FOUND_POINT = 0.5  # the OKS of one keypoint


class Objects:
    def __init__(self, results: Mapping[str, Any], model: Mapping[str, Any], row: int) -> None:
        self._results = results
        self._model = model
        self._row = row
        count = int(results["num_detections"][row][0])
        self.classes = results["classes"][row][:count].astype(np.int64)
        self.scores = results["scores"][row][:count].astype(np.float64)
        boxes = results["boxes"][row][:count].astype(np.float64)
        # Half a pixel around each gives a box that the frame's edge has flattened an area.
        self._low = np.minimum(boxes[:, :2], boxes[:, 2:]) - 0.5
        self._high = np.maximum(boxes[:, :2], boxes[:, 2:]) + 0.5
        self._areas = (self._high - self._low).prod(axis=1)
        self.centres = (self._low + self._high) / 2
        self.sizes = np.sqrt((self._high - self._low - 1).clip(0).prod(axis=1))  # the side of a square of its area
        self.is_cut = "limits_hit" in results and bool(results["limits_hit"][row][0] & CANDIDATES_HIT)

    def __len__(self) -> int:
        return len(self.scores)

    def overlaps(self, other: "Objects", index: Optional[int] = None) -> Any:
        """The IoU of each box, or only of that at `index`, with each of the other's."""
        own = slice(None) if index is None else slice(index, index + 1)
        sides = np.minimum(self._high[own, None], other._high) - np.maximum(self._low[own, None], other._low)
        shared = np.maximum(sides, 0).prod(axis=2)
        return shared / (self._areas[own, None] + other._areas - shared)

    def likeness(self, one: int, others: "Objects", other: int) -> Iterator[Tuple[float, str]]:
        """For each thing that a detection has besides its box, a number like an IoU and its name."""
        for name, measure, text in (
            ("keypoints", self._oks, "keypoint likeness"),
            ("rotated_boxes", _rotated, "rotated IoU"),
        ):
            if name in self._results:
                pair = (
                    side._results[name][side._row][n].astype(np.float64) for side, n in ((self, one), (others, other))
                )
                yield measure(next(pair), next(pair), self._areas[one]), text
        if "masks" in self._results:
            yield _mask_iou(self._mask(one), others._mask(other)), "mask IoU"

    def keypoint_damage(self, one: int, others: "Objects", other: int) -> Tuple[Any, Any]:
        """The keypoints that the first is sure of, and whether each has moved far or is hidden in the other."""
        if "keypoints" not in self._results:
            return np.zeros(0, int), np.zeros(0, bool)
        first = self._results["keypoints"][self._row][one].astype(np.float64)
        second = others._results["keypoints"][others._row][other]
        has_moved = _point_likeness(first, second, self._areas[one]) < _FOUND_POINT
        if first.shape[1] == 2:
            return np.arange(len(first)), has_moved
        sure = np.flatnonzero(first[:, 2] >= _SURE_POINT)
        return sure, (has_moved | (second[:, 2] < first[:, 2] / 2))[sure]

    def _mask(self, index: int) -> Tuple[int, int, Any]:
        return mask_in_box(self._results, self._model, self._row, index)

    @staticmethod
    def _oks(first: Any, second: Any, area: float) -> float:
        """As a distance, so that it falls with a small shift as an IoU does. Unseen points count for little."""
        seen = first[:, 2] if first.shape[1] > 2 else np.ones(len(first))
        oks = _point_likeness(first, second, area)
        moved = float(np.sum(seen * (1 - oks)) / max(float(seen.sum()), 1.0))
        hidden = float(np.abs(first[:, 2:] - second[:, 2:]).sum()) / len(first)
        return 1 - min(max(moved, (0.15 * moved) ** 0.5, hidden), 1)


def _point_likeness(first: Any, second: Any, area: float) -> Any:
    return np.exp(-((first[:, :2] - second[:, :2]) ** 2).sum(axis=1) / (2 * area * _KEYPOINT_SPREAD**2))


def _rotated(first: Any, second: Any, _area: float) -> float:
    """The IoU, on a grid over the first box. A box turned by a right angle with its sides swapped is the same box."""
    steps = (np.arange(48) + 0.5) / 48 - 0.5
    sizes = [np.abs(box[2:4]) + 1 for box in (first, second)]
    points = (steps[:, None] * sizes[0][0] + 1j * steps * sizes[0][1]) * np.exp(1j * first[4]) + complex(*first[:2])
    local = (points - complex(*second[:2])) * np.exp(-1j * second[4])
    inside = (np.abs(local.real) <= sizes[1][0] / 2) & (np.abs(local.imag) <= sizes[1][1] / 2)
    areas = [float(size.prod()) for size in sizes]
    shared = min(float(inside.mean()) * areas[0], areas[1])
    return shared / (sum(areas) - shared)


def _mask_iou(first: Tuple[int, int, Any], second: Tuple[int, int, Any]) -> float:
    left, top = max(first[0], second[0]), max(first[1], second[1])
    one, other = (mask[top - y :, left - x :] for x, y, mask in (first, second))
    height, width = np.minimum(one.shape, other.shape)
    shared = int((one[:height, :width] & other[:height, :width]).sum())
    union = int(first[2].sum()) + int(second[2].sum()) - shared
    return (shared + 16) / (union + 16)  # a mask of a few pixels is all edge
