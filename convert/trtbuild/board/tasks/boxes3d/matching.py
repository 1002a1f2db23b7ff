"""Compares two models' boxes in space, and estimates the mAP that the second has lost. Needs NumPy."""

import math
from typing import Any, Dict, List, Mapping, Optional

import numpy as np

from ...base.nms_limits import CANDIDATES_HIT
from ...differences.losses import Item, Losses
from ...differences.pairing import pair_off
from ...differences.slices import Slices, Slicing
from ...differences.slicing import Categories, Ranges
from ...differences.tolerance import Discrepancy, Tolerance
from ..base import Agreement, Arrays, BoardTask
from .geometry import ious
from .outputs import BOXES, COUNT, LIMITS, VELOCITIES

# The first four are fitted to a trained detector by benchmarks/verdicts.py.
_USUAL_MAP = 0.4
_OWN_ERROR = 0.25  # one less the IoU of a good detector's boxes with the truth; another error adds to it in squares
_WHOLE_SCORE = 0.35  # a change of score that is as bad as losing the object
_REVERSED = 0.6  # the loss of a box that faces the other way
_SLOW = 2  # metres a second; a velocity's error is a share of this and its speed
_LEAST_OVERLAP = 0.1  # on the ground, of two boxes that are one object
_NEAR = 0.3  # metres, by which rounding may have moved a box into a rival's reach
_DAMAGED = 0.4  # the loss from which an object counts against its slices, and the least for one that is clearly lost
_WEAK = 0.25  # a score at which objects come and go by NMS, however low the threshold is

_DISTANCES = Ranges("distance", range(10, 151, 10), "{} metres away")
_BEARINGS = Ranges("bearing", range(-165, 180, 15), "at a bearing of {} degrees")


class _Boxes:
    """One cloud's detections."""

    def __init__(self, results: Arrays, settings: Mapping[str, Any]) -> None:
        count = int(results[COUNT][0][0])
        self.classes = results["classes"][0][:count].astype(np.int64)
        self.scores = results["scores"][0][:count].astype(np.float64)
        self.boxes = results[BOXES][0][:count].astype(np.float64)
        self.velocities = results[VELOCITIES][0][:count] if VELOCITIES in results else np.zeros((count, 2))
        self.distances = np.hypot(self.boxes[:, 0], self.boxes[:, 1])
        is_cut = count and (results[LIMITS][0][0] & CANDIDATES_HIT or count >= settings["max_detections"])
        self.cutoff = float(self.scores.min() if is_cut else settings["score"])  # under which it shows nothing

    def __len__(self) -> int:
        return len(self.scores)


class SameBoxes(Agreement):
    def __init__(self, task: BoardTask[Any], tolerance: Tolerance) -> None:
        self._task = task
        self._tolerance = tolerance
        self._settings = task.decoding or task.settings
        self._losses = Losses(tolerance, task.class_name)
        self._confident = round(max(self._settings["score"], _WEAK) + tolerance.score, 3)
        classes = Categories("category", task.class_name)
        places: List[Slicing] = [(_DISTANCES,), (_BEARINGS,), (_DISTANCES, _BEARINGS)]
        slicings: List[Slicing] = [(classes,), (classes, _DISTANCES), *places]
        results = f"objects that score {self._confident:g} or more"
        self._slices = Slices(tolerance, results, "are missing, extra or changed", slicings)
        self._expected = self._actual = self._paired = 0
        self._overlap_sum = 0.0
        self._has_unexplained = False

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        wanted, found = (_Boxes(self._task.results(outputs), self._settings) for outputs in (expected, actual))
        on_ground, in_space = ious(wanted.boxes, found.boxes)
        pairs = pair_off(wanted, found, on_ground, _LEAST_OVERLAP)
        items = []
        for own, others, partners, is_source in (
            (wanted, found, pairs, True),
            (found, wanted, {other: one for one, other in pairs.items()}, False),
        ):
            judged = {n: self._alone(own, n, others, partners, is_source) for n in range(len(own)) if n not in partners}
            if is_source:
                judged.update({n: self._matched(own, n, others, m, in_space[n, m]) for n, m in pairs.items()})
            self._add_to_slices(own, judged, others.cutoff)
            items += list(judged.values())
        self._expected += len(wanted)
        self._actual += len(found)
        self._paired += len(pairs)
        self._has_unexplained |= any(item.loss >= _DAMAGED for item in items)
        self._losses.add(items, where)
        return _USUAL_MAP * sum(item.weight * item.loss for item in items) / self._tolerance.task

    def discrepancies(self) -> List[Discrepancy]:
        if not self._expected and not self._has_unexplained:
            return [Discrepancy(0.0, "the FP32 model finds no object in the clouds", False)]
        loss = _USUAL_MAP * self._losses.mean()
        excess = loss / self._tolerance.task
        counts = f"{self._paired} of {self._expected} objects are found again"
        if excess > 1:
            overall = Discrepancy(
                excess, f"{counts}, among {self._actual}: about {loss:.3f} mAP is lost; {self._losses.worst()}"
            )
        elif 2 * self._paired < max(self._expected, 1):
            overall = Discrepancy(0.0, f"only {counts}, as most are near the threshold", False)
        else:
            overall = Discrepancy(excess, f"{counts}, with a mean IoU of {self._overlap_sum / self._paired:.3f}")
        return [overall, *self._losses.alarms(), *self._slices.discrepancies()]

    def _matched(self, expected: _Boxes, one: int, actual: _Boxes, other: int, overlap: float) -> Item:
        score = float(expected.scores[one])
        found = float(actual.scores[other])
        turn = abs((actual.boxes[other, 6] - expected.boxes[one, 6] + math.pi) % (2 * math.pi) - math.pi)
        speeding = float(np.hypot(*(actual.velocities[other] - expected.velocities[one])))
        loss = 2 * (math.hypot(_OWN_ERROR, 1 - overlap) - _OWN_ERROR)
        loss += ((score - found) / _WHOLE_SCORE) ** 2
        loss += _REVERSED * (turn / math.pi) ** 2
        loss += (2 * speeding / (_SLOW + float(np.hypot(*expected.velocities[one])))) ** 2
        self._overlap_sum += overlap
        self._losses.add_scores(score, found)
        text = f"{self._describe(expected, one)} now has score {found:.3f} and IoU {overlap:.2f}"
        text += f", is turned by {math.degrees(turn):.0f} degrees" if turn > 0.1 else ""
        text += f", and its velocity differs by {speeding:.1f} m/s" if speeding > 0.2 else ""
        # Rounding decides which of two anchors with nearly one score wins, and which way an unsure box faces.
        may_be_tie = abs(score - found) <= self._tolerance.score and (overlap < 0.95 or turn > math.pi / 2)
        at_stake = self._cost(score - self._settings["score"])
        return Item(int(expected.classes[one]), score, min(loss, 1), at_stake, may_be_tie, text)

    def _alone(self, own: _Boxes, index: int, others: _Boxes, partners: Dict[int, int], is_source: bool) -> Item:
        """The other side may have it just under its cutoff, so only the score above that is surely changed."""
        score = float(own.scores[index])
        loss = self._cost(score - others.cutoff)
        is_near = self._in_reach(own.boxes[index], others.boxes) & (others.scores > score - self._tolerance.score)
        is_paired = np.zeros(len(others), bool)
        is_paired[list(partners.values())] = True
        is_rival = (others.classes == own.classes[index]) | self._settings["across_classes"]
        was_suppressed = (is_near & is_paired & is_rival).any()
        changed_class = score < 0.5 + self._tolerance.score and (is_near & ~is_paired).any()
        may_be_tie = bool(was_suppressed or changed_class)
        text = f"{self._describe(own, index)} is {'missing' if is_source else 'extra'}"
        return Item(int(own.classes[index]), score, loss / 2 if may_be_tie else loss, loss, may_be_tie, text)

    def _in_reach(self, box: Any, others: Any) -> Any:
        """Which of them could suppress the box, were they a little nearer."""
        radii: Optional[List[float]] = self._settings["radius"]
        if radii:
            return np.hypot(*(others[:, :2] - box[:2]).T) < max(radii) + _NEAR
        grown = box + np.array([0, 0, 0, 2 * _NEAR, 2 * _NEAR, 0, 0])
        return ious(grown, others)[0][0] > self._settings["iou"] / 2 + 1e-4

    def _add_to_slices(self, own: _Boxes, judged: Mapping[int, Item], cutoff: float) -> None:
        least = max(self._confident, cutoff + self._tolerance.score)
        chosen = [index for index in judged if own.scores[index] >= least]
        self._slices.add(
            [judged[index].loss >= _DAMAGED for index in chosen],
            category=own.classes[chosen],
            distance=own.distances[chosen],
            bearing=np.degrees(np.arctan2(own.boxes[chosen, 1], own.boxes[chosen, 0])),
        )

    def _cost(self, change: float) -> float:
        least = _DAMAGED if change > self._tolerance.score else 0.0
        return min(max((max(change, 0) / _WHOLE_SCORE) ** 2, least), 1)

    def _describe(self, boxes: _Boxes, index: int) -> str:
        name = self._task.class_name(int(boxes.classes[index]))
        return f"{name} at {boxes.distances[index]:.0f} m with score {boxes.scores[index]:.3f}"
