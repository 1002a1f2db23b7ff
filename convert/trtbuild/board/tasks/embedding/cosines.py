"""Compares embeddings: how far each has turned, and whether it has kept its nearest neighbour. Needs NumPy."""

from typing import Any, List

import numpy as np

from ...differences.slices import Slices
from ...differences.tolerance import Discrepancy, Tolerance

_MOST_KEPT = 256  # samples, among which neighbours are looked for
_LEAST_SPREAD = 0.1  # the frames of one video lie closer together than anything that the model has to tell apart
_ONE_SAMPLE = 5  # times the allowed mean
_COST = 0.5  # the most mAP that is lost for a turn as large as the spread; see benchmarks/verdicts.py


class Cosines:
    """A turn counts against the spread, the mean distance between samples: some models use only a narrow cone.

    A distance is 1 less the cosine.
    """

    def __init__(self, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self._count = 0
        self._total = 0.0
        self._worst = (0.0, "")
        self._expected: List[Any] = []
        self._actual: List[Any] = []

    def add(self, expected: Any, actual: Any, where: str) -> float:
        """Takes one sample's unit vectors. One of another length counts as turned, as its products would be wrong."""
        distance = float(np.square(expected.astype(np.float64) - actual).sum()) / 2
        self._count += 1
        self._total += distance
        self._worst = max(self._worst, (distance, where))
        can_keep = len(self._expected) < _MOST_KEPT and expected.any()
        if can_keep and not any(np.array_equal(expected, kept) for kept in self._expected):
            self._expected.append(expected.astype(np.float64))
            self._actual.append(actual.astype(np.float64))
        return _COST * distance / self._tolerance.task

    def discrepancies(self) -> List[Discrepancy]:
        worst, where = self._worst
        if not self._expected:
            return [Discrepancy(worst / self._tolerance.task, "the FP32 model's embeddings are all zero", False)]
        before = _distances(self._expected)
        spread = float(before[np.isfinite(before)].mean()) if len(before) > 1 else 1.0
        allowed = self._tolerance.task * max(spread, _LEAST_SPREAD) / _COST
        mean = self._total / self._count
        text = f"the cosine with FP32's embedding is {1 - mean:.5f} on average, and {1 - worst:.5f} at worst"
        if mean > allowed and len(before) > 1:
            text += f", where that of two different samples is {1 - spread:.3f}"
        found = [Discrepancy(mean / allowed, text)]
        if worst > _ONE_SAMPLE * allowed:
            text = f"one embedding has a cosine of only {1 - worst:.3f} with FP32's ({where})"
            found.append(Discrepancy(worst / _ONE_SAMPLE / allowed, text, names_part=True))
        return found + self._neighbours(before, spread)

    def _neighbours(self, before: Any, spread: float) -> List[Discrepancy]:
        """A neighbour that was about as near may take the place of the nearest."""
        if len(before) < 3:
            return []
        chosen = _distances(self._actual).argmin(1)
        lead = before[np.arange(len(before)), chosen] - before.min(1)
        is_lost = lead > self._tolerance.score * max(spread, 1e-3)
        slices = Slices(self._tolerance, "samples", "have lost their nearest neighbour", [()])
        slices.add(is_lost)
        text = f"{int((~is_lost).sum())} of {len(before)} keep their nearest neighbour, or one as near"
        return slices.discrepancies() or [Discrepancy(0.0, text)]


def _distances(vectors: List[Any]) -> Any:
    """Between each two. No vector is its own neighbour."""
    distances = 1 - np.dot(vectors, np.transpose(vectors))
    np.fill_diagonal(distances, np.inf)
    return distances
