"""Semantic segmentation on a board. Needs NumPy."""

from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional

import numpy as np

from ...differences.classes import Classes
from ...differences.slicing import cameras
from ...differences.tolerance import Discrepancy, Tolerance
from ..base import RAW_SUFFIX, Agreement, Arrays, BoardTask, View, first_row
from ..maps import NOTHING, from_frame, packed
from .decoding import class_mask, decode_classes

ClassMasks = Mapping[str, Any]  # by output: a map of the whole picture, at any size


class Area(NamedTuple):
    output: str
    category: int
    label: str
    share: float  # of the picture
    classes: int  # of its output


class SemanticTask(BoardTask[ClassMasks]):
    section = "segment"
    expectation = "the same mask for each class"

    @property
    def raw_outputs(self) -> List[str]:
        """Each mask takes its output's name."""
        return [name + RAW_SUFFIX * bool(self.decoding) for name in self.head_outputs]

    def results(self, outputs: Arrays, settings: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        if self.decoding:
            return dict(outputs)
        masks = {
            name: np.stack([decode_classes(row, self.model, form, np.int32) for row in outputs[name]])
            for name, form in zip(self.head_outputs, self.head["forms"])
        }
        return {**outputs, **masks}

    def agreement(self, tolerance: Tolerance) -> Agreement:
        return _SameMasks(self, tolerance)

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> ClassMasks:
        results = self.results(first_row(outputs))
        has_camera = bool(self.model.get("camera"))  # its masks are made at the frame's size
        size = view.size if view and not has_camera else None
        masks = {name: _signed(class_mask(results, self.model, name, 0, size)) for name in self.head_outputs}
        return {name: from_frame(mask, view if has_camera else None) for name, mask in masks.items()}

    def classes_shown(self, outputs: Arrays) -> Dict[int, float]:
        """Each output's classes get numbers of their own."""
        count = len(self.head_outputs)
        areas = self.areas(self.predict(outputs))
        return {x.category * count + self.head_outputs.index(x.output): x.share**0.5 for x in areas}

    def areas(self, masks: ClassMasks) -> Iterator[Area]:
        """The classes in each mask, the largest first."""
        labels = self.model.get("labels") or ()
        for name, mask in masks.items():
            counts = np.bincount(mask[mask >= 0].ravel())
            classes = self.head["forms"][self.head_outputs.index(name)]["classes"] or len(labels) or len(counts)
            for category in np.argsort(-counts, kind="mergesort")[: np.count_nonzero(counts)].tolist():
                label = self.label(category) if len(labels) == classes else f"class {category}"
                yield Area(name, category, label, float(counts[category] / mask.size), classes)

    def describe(self, masks: ClassMasks) -> Dict[str, Any]:
        areas = self.areas(masks)
        return {"areas": [{"output": x.output, "class": x.category, "label": x.label, "share": x.share} for x in areas]}

    def to_record(self, masks: ClassMasks) -> Dict[str, Any]:
        return {"classes": {name: packed(mask) for name, mask in masks.items()}}


class _SameMasks(Agreement):
    ignores_raw_outputs = True

    def __init__(self, task: SemanticTask, tolerance: Tolerance) -> None:
        self._task = task
        self._classes = Classes(tolerance, task.class_name, cameras(task.model))

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        wanted = self._task.results(expected)
        found = self._task.results(actual)
        return max([self._classes.add(name, wanted[name], found[name], where) for name in self._task.head_outputs])

    def discrepancies(self) -> List[Discrepancy]:
        return self._classes.discrepancies()


def _signed(mask: Any) -> Any:
    signed = mask.astype(np.int16)
    return np.where(mask == 255, np.int16(NOTHING), signed) if mask.dtype == np.uint8 else signed


TASK = SemanticTask
