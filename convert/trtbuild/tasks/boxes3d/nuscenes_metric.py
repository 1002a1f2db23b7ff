"""nuScenes' mAP, which matches by the distance between centres on the ground."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...board.tasks.boxes3d.outputs import BOXES, Box3d, boxes_3d
from ...datasets.classes import IGNORED
from ...datasets.dataset import Dataset
from ...metrics.average_precision import AveragePrecision
from ...metrics.figure import Figure, Subset
from ...metrics.measure import Array, weighted_sum
from ...metrics.metric import Answer, Metric, require_numbers
from .distances import EVERYWHERE, RANGES, Distances
from .nuscenes_labels import Label

_DISTANCES = (2.0, 0.5, 1.0, 4.0)  # in metres. The errors of boxes, and lost objects, are counted at the first.
_RECALLS = np.linspace(0, 1, 101)[11:]
_LEAST_PRECISION = 0.1
_CLASS_RANGES = {
    **dict.fromkeys(("car", "truck", "bus", "trailer", "construction_vehicle"), 50),
    **dict.fromkeys(("pedestrian", "motorcycle", "bicycle"), 40),
    **dict.fromkeys(("traffic_cone", "barrier"), 30),
}
_ERRORS = {"position error": "m", "yaw error": "rad", "velocity error": "m/s"}


@dataclass(frozen=True)
class CentreDistanceAp(AveragePrecision):
    """Precision is interpolated as it is, and what lies under a precision or a recall of 0.1 does not count."""

    kind = "nuscenes-ap"

    def of_class(self, weights: Array) -> Array:
        found = self.found[np.argsort(self.found["score"], kind="stable")[::-1]]
        labelled = weighted_sum(self.counts, "total", weights)
        values = np.where(labelled > 0, 0.0, np.nan)
        for bit in range(self.overlaps):
            judged = found[found["ignored"] >> bit & 1 == 0]
            is_hit = (judged["matched"] >> bit & 1).astype(np.uint8)
            for index in np.flatnonzero(labelled):
                right = np.repeat(is_hit, weights[index, judged["sample"]]).cumsum()
                if len(right):
                    precision = np.interp(
                        _RECALLS, right / labelled[index], right / np.arange(1, len(right) + 1), right=0
                    )
                    values[index] += np.maximum(precision - _LEAST_PRECISION, 0).mean()
        return np.asarray(values / (1 - _LEAST_PRECISION) / self.overlaps)


class NuScenesMap(Metric):
    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        self.line_up(data.names, model["head"]["classes"])

    def add(self, answer: Answer) -> None:
        for name in (BOXES, "scores"):
            require_numbers(answer.results[name], name, answer)
        boxes = boxes_3d(answer.results)
        ignored = [label for label in answer.item.truth if self.classes[label.kind] == IGNORED]
        for category in sorted(set(self.classes.values()) - {IGNORED}):
            names = {self.data.names[own].casefold() for own, other in self.classes.items() if other == category}
            reach = max(_CLASS_RANGES.get(name, math.inf) for name in names)
            own = (label for label in answer.item.truth if self.classes[label.kind] == category)
            labels = [label for label in own if math.hypot(*label.box[:2]) < reach]
            found = [box for box in boxes if box.category == category and math.hypot(*box.centre[:2]) < reach]
            matches = [_match(found, labels, distance) for distance in _DISTANCES]
            for distances in (EVERYWHERE, *RANGES):
                self._note(answer.number, category, distances, (found, labels, ignored), matches)
            for index in np.flatnonzero(matches[0] >= 0):
                for kind, error in _errors(found[index], labels[matches[0][index]], names):
                    self.note_counts(kind, [(answer.number, category, 1, error, 1)])

    def figures(self) -> Iterator[Figure]:
        yield Figure("mAP", self._measure(EVERYWHERE))
        for name, unit in _ERRORS.items():
            if len(self.counts(name)):
                yield Figure(name, self.ratio(name), unit, higher_is_better=False)

    def subsets(self) -> Iterator[Subset]:
        return (Subset("range", each.name, self._measure(each)) for each in RANGES)

    def _measure(self, distances: Distances) -> CentreDistanceAp:
        plain = self.average_precision(distances.name)
        return CentreDistanceAp(plain.counts, plain.found, overlaps=len(_DISTANCES))

    def _note(
        self,
        sample: int,
        category: int,
        distances: Distances,
        objects: tuple[Sequence[Box3d], Sequence[Label], Sequence[Label]],
        matches: Sequence[Array],
    ) -> None:
        """A detection is in the range of the label that it matches, and else in its own."""
        found, labels, ignored = objects
        is_inside = distances.holds(_centres(labels))
        to_ignored = _gaps(found, ignored).min(axis=1, initial=math.inf)
        is_alone_inside = distances.holds(np.array([box.centre for box in found]).reshape(-1, 3))
        matched = np.zeros(len(found), int)
        left_out = np.zeros(len(found), int)
        for bit, (distance, match) in enumerate(zip(_DISTANCES, matches, strict=True)):
            counts = is_alone_inside & (to_ignored >= distance)
            counts[match >= 0] = is_inside[match[match >= 0]]
            matched |= (match >= 0) << bit
            left_out |= ~counts << bit
        rows = [(sample, category, box.score, *bits) for box, *bits in zip(found, matched, left_out, strict=True)]
        self.note_found(distances.name, rows)
        if total := int(is_inside.sum()):
            self.note_counts(distances.name, [(sample, category, total, 0, total)])


def _centres(labels: Sequence[Label]) -> Array:
    return np.array([label.box[:2] for label in labels]).reshape(-1, 2)


def _gaps(found: Sequence[Box3d], labels: Sequence[Label]) -> Array:
    centres = np.array([box.centre[:2] for box in found]).reshape(-1, 1, 2)
    return np.asarray(np.linalg.norm(centres - _centres(labels), axis=2))


def _match(found: Sequence[Box3d], labels: Sequence[Label], distance: float) -> Array:
    """Each detection's label, or -1. The best detection chooses first, and of equal ones the last."""
    gaps = _gaps(found, labels)
    match = np.full(len(found), -1)
    for index in np.argsort([box.score for box in found], kind="stable")[::-1]:
        if gaps[index].min(initial=math.inf) < distance:
            match[index] = gaps[index].argmin()
            gaps[:, match[index]] = math.inf
    return match


def _errors(box: Box3d, label: Label, names: set[str]) -> Iterator[tuple[str, float]]:
    """A cone has no yaw, and a barrier looks the same from both sides."""
    yield "position error", math.dist(box.centre[:2], label.box[:2])
    if names != {"traffic_cone"}:
        yield "yaw error", abs(math.remainder(box.yaw - label.box[6], math.pi * (1 if names == {"barrier"} else 2)))
    if box.velocity and math.isfinite(error := math.dist(box.velocity, label.velocity)):
        yield "velocity error", error
