"""Classifiers on a board. Needs NumPy."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

import numpy as np

from ...differences.slicing import cameras
from ...differences.tolerance import Discrepancy, Tolerance
from ..base import Agreement, Arrays, BoardTask, View
from .ranks import Ranks

BestClasses = Sequence[Tuple[int, float]]  # each class with the model's own score, the best first

_TOP = 5


class ClassifierTask(BoardTask[BestClasses]):
    expectation = "the same top-1 and scores"

    def agreement(self, tolerance: Tolerance) -> Agreement:
        rows = cameras(self.model)
        return _SameAnswers({name: Ranks(tolerance, self.class_name, rows) for name in self.head_outputs})

    def classes_shown(self, outputs: Arrays) -> Dict[int, float]:
        return {category: 1.0 for category, _ in self.predict(outputs)[:1]}

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> BestClasses:
        scores = np.asarray(outputs[self.head_outputs[0]][0], np.float32).ravel()
        best = np.argsort(-scores, kind="mergesort")[:_TOP]
        return [(int(category), float(scores[category])) for category in best if np.isfinite(scores[category])]

    def describe(self, best: BestClasses) -> Dict[str, Any]:
        return {"top": [{"class": category, "label": self.label(category), "score": score} for category, score in best]}

    def to_record(self, best: BestClasses) -> Dict[str, Any]:
        return {"top": [list(pair) for pair in best]}


class _SameAnswers(Agreement):
    needs_raw_outputs = True

    def __init__(self, ranks: Dict[str, Ranks]) -> None:
        self._ranks = ranks

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        return max([ranks.add(expected[name], actual[name], where) for name, ranks in self._ranks.items()])

    def discrepancies(self) -> List[Discrepancy]:
        return [each for ranks in self._ranks.values() for each in ranks.discrepancies()]


TASK = ClassifierTask
