"""KITTI's mAP over 40 recall positions, in space and on the ground, at its three levels of difficulty."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...board.tasks.boxes3d.geometry import ious
from ...board.tasks.boxes3d.outputs import BOXES, boxes_3d
from ...datasets.classes import IGNORED
from ...datasets.dataset import Dataset
from ...datasets.kitti import KittiObject, read_objects
from ...metrics.figure import Figure, Subset
from ...metrics.measure import Array
from ...metrics.metric import Answer, Metric, require_numbers
from .distances import EVERYWHERE, RANGES, Distances
from .kitti_labels import LABELS, Camera, upright
from .kitti_precision import R40, STEPS, steps_of

_VEHICLES = ("car", "van", "truck", "tram", "bus", "trailer")  # which need an IoU of 0.7, where the others need 0.5
_LOOKALIKES = {"car": "van", "pedestrian": "person_sitting"}  # to find one is neither right nor wrong
_OPTIONAL = ("van", "truck", "person_sitting", "tram", "misc")  # KITTI does not ask a model to have these


class _Level(NamedTuple):
    height: float  # in the picture, in pixels
    occluded: int
    truncated: float

    def counts(self, label: KittiObject) -> bool:
        return _height(label) > self.height and label.occluded <= self.occluded and label.truncated <= self.truncated


class _Variant(NamedTuple):
    level: _Level = _Level(25, 1, 0.3)
    is_on_ground: bool = False
    distances: Distances = EVERYWHERE


_FIGURES = {
    "mAP R40": _Variant(),
    "easy": _Variant(_Level(40, 0, 0.15)),
    "hard": _Variant(_Level(25, 2, 0.5)),
    "from above": _Variant(is_on_ground=True),
}
_SUBSETS = {each.name: _Variant(distances=each) for each in RANGES}


class KittiMap(Metric):
    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        required = [number for number, name in data.names.items() if name.casefold() not in _OPTIONAL]
        self.line_up(required, model["head"]["classes"])
        self._category_of = {data.names[number].casefold(): category for number, category in self.classes.items()}
        self._steps: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, answer: Answer) -> None:
        for name in (BOXES, "scores"):
            require_numbers(answer.results[name], name, answer)
        camera = Camera.of(answer.item)
        labels = [label for label in read_objects(answer.item.truth[LABELS]) if not label.is_dont_care]
        seen = [(box, found) for box in boxes_3d(answer.results) if (found := camera.seen(box.numbers))]
        label_boxes = _boxes(labels)
        found_boxes = _boxes([found for _, found in seen])
        on_ground, in_space = ious(label_boxes, found_boxes)
        scores = np.array([box.score for box, _ in seen], np.float32)
        categories = np.array([box.category for box, _ in seen], int)
        heights = np.array([_height(found) for _, found in seen])

        for category in sorted(set(self.classes.values()) - {IGNORED}):
            is_own, may_match, least = self._labels_of(category, labels)
            for kind, (level, is_on_ground, distances) in (_FIGURES | _SUBSETS).items():
                is_easy_enough = np.array([level.counts(label) for label in labels], bool)
                label_counts = is_own & is_easy_enough & distances.holds(label_boxes)
                counts = (categories == category) & (heights >= level.height)
                # KITTI lets a detection that is too small take a label of any class.
                takes_part = (categories == category) | (heights < level.height)
                overlaps = (on_ground if is_on_ground else in_space)[may_match][:, takes_part]
                counts &= distances.holds(found_boxes) | (in_space[label_counts] > least).any(axis=0)
                steps = steps_of(overlaps, scores[takes_part], label_counts[may_match], counts[takes_part], least)
                steps["sample"] = answer.number
                steps["category"] = category
                self._steps[kind] += steps.tobytes()
                if total := int(label_counts.sum()):
                    self.note_counts(kind, [(answer.number, category, total, 0, total)])

    def figures(self) -> Iterator[Figure]:
        return (Figure(name, self._measure(name)) for name in _FIGURES)

    def subsets(self) -> Iterator[Subset]:
        return (Subset("range", name, self._measure(name)) for name in _SUBSETS)

    def _measure(self, kind: str) -> R40:
        return R40(self.counts(kind), np.frombuffer(self._steps[kind], STEPS))

    def _labels_of(self, category: int, labels: Sequence[KittiObject]) -> tuple[Array, Array, float]:
        """Which labels are of the class, which its detections may match, and the IoU that a match must exceed."""
        own = {name for name, other in self._category_of.items() if other == category}
        ignored = {name for name, other in self._category_of.items() if other == IGNORED}
        allowed = own | ignored | {_LOOKALIKES[name] for name in own & _LOOKALIKES.keys()}
        is_own = np.array([label.name.casefold() in own for label in labels], bool)
        may_match = np.array([label.name.casefold() in allowed for label in labels], bool)
        return is_own, may_match, 0.7 if own & set(_VEHICLES) else 0.5


def _height(label: KittiObject) -> float:
    return label.box[3] - label.box[1]


def _boxes(objects: Sequence[KittiObject]) -> Array:
    return np.array([upright(each) for each in objects], float).reshape(-1, 7)
