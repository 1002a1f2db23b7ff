"""Compares two sets of detections, and estimates the mAP that the second has lost. Needs NumPy."""

import math
from typing import Any, Callable, Dict, List, Mapping, Tuple

import numpy as np

from ...differences.losses import Item, Losses
from ...differences.tolerance import Discrepancy, Tolerance
from .objects import Objects

# The first three are fitted to trained detectors by benchmarks/verdicts.py.
_USUAL_MAP = 0.4
_OWN_ERROR = 0.15  # one less the IoU of a good detector's boxes with the truth; another error adds to it in squares
_WHOLE_SCORE = 0.35  # a change of score that is as bad as losing the object
_LEAST_OVERLAP = 0.5  # of two boxes that are one object
_NEAR = 0.1  # an IoU this close to that of NMS may have been on either side of it
_UNEXPLAINED = 0.3  # the least that it costs to lose an object which no threshold explains


class Matches:
    def __init__(self, tolerance: Tolerance, settings: Mapping[str, Any], label: Callable[[int], str]) -> None:
        self._tolerance = tolerance
        self._settings = settings
        self._label = label
        self._losses = Losses(tolerance, label)
        self._pairs: List[Tuple[float, float]] = []  # IoU, and change of score
        self._expected = self._actual = 0

    def add(self, expected: Objects, actual: Objects, where: str) -> float:
        overlaps = expected.overlaps(actual)
        pairs = self._pair_off(expected, actual, overlaps)
        items = [self._matched(expected, one, actual, other, overlaps[one, other]) for one, other in pairs.items()]
        for own, others, paired, table, word in (
            (expected, actual, set(pairs), overlaps, "is missing"),
            (actual, expected, set(pairs.values()), overlaps.T, "is extra"),
        ):
            items += [self._alone(own, n, others, table[n], word) for n in range(len(own)) if n not in paired]
        self._expected = self._expected + len(expected)
        self._actual = self._actual + len(actual)
        self._losses.add(items, where)
        return _USUAL_MAP * sum(item.weight * item.loss for item in items) / self._tolerance.task

    def discrepancies(self) -> List[Discrepancy]:
        if not self._expected and not any(item.loss >= _UNEXPLAINED for item in self._losses.items):
            return [Discrepancy(0.0, "the FP32 model finds no object in the samples", False)]
        loss = _USUAL_MAP * self._losses.mean()
        alarms = self._losses.alarms()
        counts = f"{len(self._pairs)} of {self._expected} objects are found again"
        if loss > self._tolerance.task:
            text = f"{counts}, among {self._actual}, which would lose about {loss:.3f} mAP; {self._losses.worst()}"
            return [Discrepancy(loss / self._tolerance.task, text), *alarms]
        is_forgiven = not any(item.weight for item in self._losses.counted())
        if 2 * len(self._pairs) < self._expected or is_forgiven:
            return [
                Discrepancy(
                    0.0, "most objects in the samples are so near a threshold or a tie that they say nothing", False
                ),
                *alarms,
            ]
        overlap, change = np.median(self._pairs, axis=0)
        rest = " (the rest are weak or near a threshold)" if len(self._pairs) < self._expected else ""
        text = f"{counts}{rest}, with median IoU {overlap:.3f} and score change {change:.2g}"
        return [Discrepancy(loss / self._tolerance.task, text), *alarms]

    def _pair_off(self, expected: Objects, actual: Objects, overlaps: Any) -> Dict[int, int]:
        least = min(_LEAST_OVERLAP, max(self._settings["iou"], _NEAR))
        rows, columns = np.nonzero((expected.classes[:, None] == actual.classes) & (overlaps >= least))
        likeness = overlaps[rows, columns] - np.abs(expected.scores[rows] - actual.scores[columns])
        pairs: Dict[int, int] = {}
        taken = set()
        for index in np.argsort(-likeness, kind="mergesort"):
            if rows[index] not in pairs and columns[index] not in taken:
                pairs[int(rows[index])] = int(columns[index])
                taken.add(columns[index])
        return pairs

    def _matched(self, expected: Objects, one: int, actual: Objects, other: int, overlap: float) -> Item:
        score = float(expected.scores[one])
        found = float(actual.scores[other])
        likeness, what = min([(float(overlap), "box IoU"), *expected.likeness(one, actual, other)])
        self._pairs.append((likeness, abs(score - found)))
        self._losses.add_scores(score, found)
        # mAP averages the thresholds from 0.5 to 1, so it falls twice as fast as the IoU.
        loss = 2 * (math.hypot(_OWN_ERROR, 1 - likeness) - _OWN_ERROR) + ((score - found) / _WHOLE_SCORE) ** 2
        # Of two rivals with nearly one score, rounding decides which suppresses the other.
        may_be_tie = abs(score - found) <= self._tolerance.score and overlap < 1 - _NEAR / 2
        text = f"{self._describe(expected, one)} now has score {found:.3f} and {what} {likeness:.2f}"
        at_stake = self._cost(score - self._settings["score"])
        return Item(int(expected.classes[one]), score, min(loss, 1), at_stake, may_be_tie, text)

    def _alone(self, own: Objects, index: int, others: Objects, overlaps: Any, word: str) -> Item:
        """The other side may have it just under its cutoff, so only the score above that is surely changed."""
        score = float(own.scores[index])
        category = int(own.classes[index])
        is_cut = len(others) and (others.is_cut or len(others) >= self._settings["max_detections"])
        loss = self._cost(score - (float(others.scores.min()) if is_cut else self._settings["score"]))
        is_rival = (others.classes == category) | bool(self._settings.get("across_classes"))
        is_better = others.scores > score - self._tolerance.score
        iou = self._settings["iou"]
        within = own.overlaps(own, index)[0]
        is_duplicate = ((own.classes == category) & (own.scores > score) & (within > iou + _NEAR)).any()
        was_suppressed = not is_duplicate and (is_rival & is_better & (overlaps > iou - _NEAR)).any()
        is_alike = (overlaps > 1 - _NEAR) & (np.abs(others.scores - score) <= self._tolerance.score)
        changed_class = score < 0.5 + self._tolerance.score and (is_alike & (others.classes != category)).any()
        may_be_tie = bool(was_suppressed or changed_class)
        text = f"{self._describe(own, index)} {word}"
        return Item(category, score, loss / 2 if may_be_tie else loss, loss, may_be_tie, text)

    def _cost(self, change: float) -> float:
        least = _UNEXPLAINED if change > self._tolerance.score else 0.0
        return min(max((max(change, 0) / _WHOLE_SCORE) ** 2, least), 1)

    def _describe(self, objects: Objects, index: int) -> str:
        return f"{self._label(int(objects.classes[index]))} with score {objects.scores[index]:.3f}"
