"""Compares two sets of detections, and estimates the mAP that the second has lost. Needs NumPy."""

import math
from typing import Any, List, Mapping, Optional

import numpy as np

from ...differences.losses import Item, Losses
from ...differences.median import Median
from ...differences.pairing import pair_off
from ...differences.tolerance import Discrepancy, Tolerance
from .object_slices import ObjectSlices, Outcome, Scene
from .objects import Objects

# The first five are fitted to trained detectors by benchmarks/verdicts.py.
_USUAL_MAP = 0.4
_OWN_ERROR = 0.15  # one less the IoU of a good detector's boxes with the truth; another error adds to it in squares
_WHOLE_SCORE = 0.35  # a change of score that is as bad as losing the object
_FINE_DAMAGE = 0.25  # the loss at which an object that is found again counts as damaged in its slices
_COARSE_DAMAGE = 0.5
_LEAST_OVERLAP = 0.5  # of two boxes that are one object
_NEAR = 0.1  # an IoU this close to that of NMS may have been on either side of it
_UNEXPLAINED = 0.3  # the least that it costs to lose an object which no threshold explains


class Matches:
    def __init__(self, tolerance: Tolerance, settings: Mapping[str, Any], scene: Scene) -> None:
        self._tolerance = tolerance
        self._settings = settings
        self._label = scene.classes.name
        self._losses = Losses(tolerance, self._label)
        self._slices = ObjectSlices(tolerance, settings["score"], scene)
        self._overlaps = Median()
        self._score_changes = Median()
        self._expected = self._actual = 0
        self._best_missing = 0.0
        self._has_unexplained = False

    def add(self, expected: Objects, actual: Objects, where: str, row: Optional[int] = None) -> float:
        """`row` is for a sample that has several, as a rig's may."""
        overlaps = expected.overlaps(actual)
        least_overlap = min(_LEAST_OVERLAP, max(self._settings["iou"], _NEAR))
        pairs = pair_off(expected, actual, overlaps, least_overlap)
        items = [self._matched(expected, one, actual, other, overlaps[one, other]) for one, other in pairs.items()]
        damage = _COARSE_DAMAGE if self._tolerance.is_coarse else _FINE_DAMAGE
        outcomes = [_outcome(expected, one, item.loss >= damage) for one, item in zip(pairs, items)]
        for own, others, paired, table, word in (
            (expected, actual, set(pairs), overlaps, "is missing"),
            (actual, expected, set(pairs.values()), overlaps.T, "is extra"),
        ):
            for index in sorted(set(range(len(own))) - paired):
                items.append(self._alone(own, index, others, table[index], word))
                if own.scores[index] - self._cutoff(others) >= self._tolerance.score:
                    outcomes.append(_outcome(own, index, True))
        self._expected += len(expected)
        self._actual += len(actual)
        self._best_missing = max([self._best_missing, *np.delete(expected.scores, np.array(list(pairs), int))])
        self._has_unexplained |= any(item.loss >= _UNEXPLAINED for item in items)
        self._losses.add(items, where)
        self._slices.add(outcomes, row)
        return _USUAL_MAP * sum(item.weight * item.loss for item in items) / self._tolerance.task

    def discrepancies(self) -> List[Discrepancy]:
        if not self._expected and not self._has_unexplained:
            return [Discrepancy(0.0, "the FP32 model finds no object in the samples", False)]
        return [self._overall(), *self._losses.alarms(), *self._slices.discrepancies()]

    def _overall(self) -> Discrepancy:
        loss = _USUAL_MAP * self._losses.mean()
        paired = self._overlaps.count
        counts = f"{paired} of {self._expected} objects are found again"
        if loss > self._tolerance.task:
            text = f"{counts}, among {self._actual}, which would lose about {loss:.3f} mAP; {self._losses.worst()}"
            return Discrepancy(loss / self._tolerance.task, text)
        rest = f" (the best of the rest scored {self._best_missing:.2f})" if paired < self._expected else ""
        if not paired or 2 * paired < self._expected:
            return Discrepancy(0.0, f"only {counts}{rest}, which is too few to judge by", False)
        if self._losses.is_all_ties:
            return Discrepancy(0.0, "each object in the samples may be a tie, so that they say nothing", False)
        medians = f"median IoU {self._overlaps.value:.3f} and score change {self._score_changes.value:.2g}"
        return Discrepancy(loss / self._tolerance.task, f"{counts}{rest}, with {medians}")

    def _matched(self, expected: Objects, one: int, actual: Objects, other: int, overlap: float) -> Item:
        score = float(expected.scores[one])
        found = float(actual.scores[other])
        likeness, what = min([(float(overlap), "box IoU"), *expected.likeness(one, actual, other)])
        self._overlaps.add(likeness)
        self._score_changes.add(abs(score - found))
        if score >= self._slices.least_score:
            self._slices.add_keypoints(*expected.keypoint_damage(one, actual, other))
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
        loss = self._cost(score - self._cutoff(others))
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

    def _cutoff(self, objects: Objects) -> float:
        """The score under which this side shows nothing."""
        is_cut = len(objects) and (objects.is_cut or len(objects) >= self._settings["max_detections"])
        return float(objects.scores.min() if is_cut else self._settings["score"])

    def _cost(self, change: float) -> float:
        least = _UNEXPLAINED if change > self._tolerance.score else 0.0
        return min(max((max(change, 0) / _WHOLE_SCORE) ** 2, least), 1)

    def _describe(self, objects: Objects, index: int) -> str:
        return f"{self._label(int(objects.classes[index]))} with score {objects.scores[index]:.3f}"


def _outcome(objects: Objects, index: int, is_damaged: bool) -> Outcome:
    x, y = objects.centres[index]
    return Outcome(is_damaged, objects.scores[index], objects.classes[index], objects.sizes[index], x, y)
