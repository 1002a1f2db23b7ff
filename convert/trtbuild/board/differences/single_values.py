"""Judges each value of a small output on its own scale, as steering beside a speed needs. Needs NumPy."""

import math
from typing import Any, List, Tuple

import numpy as np

from ..base.text import some
from .tolerance import Discrepancy, Tolerance

MOST_VALUES = 1024  # of a small output

_STEADY = 8  # samples, which show a value's spread
_FINE_OFFSET = 25  # a value's scale is its spread, and at least this part of its size
_COARSE_OFFSET = 5
_SILENT = 1e-3  # of the largest value, or of 1: what is smaller says nothing
_FAINT = 0.25  # of the tolerance for one score: likewise, for what may be a probability
_MOST = 0.35  # so that a halved value fails
_NOISIER = 4  # rounding may hit one value so many times harder than the median one
_LEAST_NOISE = 1e-3  # FP16's own step
_FALSE_ALARMS = 0.01


class SingleValues:
    def __init__(self, name: str, shape: Tuple[int, ...], tolerance: Tolerance) -> None:
        self._name = name
        self._shape = [side for side in shape if side > 1] or [1]
        self._tolerance = tolerance
        size = int(np.prod(shape))
        self._limit = min(tolerance.channel * (1 + math.log(size) / 2), max(_MOST, 2.5 * tolerance.channel))
        self._total, self._energy, self._error, self._samples_off = np.zeros((4, size))
        self._is_chance = np.ones(size, bool)
        self._is_zeroed = np.ones(size, bool)
        self._samples = 0
        self._peak = 0.0

    def add(self, expected: Any, actual: Any) -> None:
        wanted = expected.ravel().astype(np.float64)
        error = np.abs(actual.ravel() - wanted)
        self._samples += 1
        self._peak = max(self._peak, float(np.abs(wanted).max()))
        self._total += wanted
        self._energy += wanted**2
        self._error += error**2
        self._is_chance &= (wanted >= 0) & (wanted <= 1)
        self._is_zeroed &= actual.ravel() == 0
        self._samples_off += error > self._limit * self._scales()

    def discrepancies(self) -> List[Discrepancy]:
        """Only a failure. In a few samples, a value may be near zero by chance, and any rounding large beside it."""
        ratios = np.sqrt(self._error / self._samples) / self._scales()
        noise = self._tolerance.channel
        if len(ratios) > 1:
            noise = min(max(_NOISIER * np.sort(ratios)[(len(ratios) - 1) // 2], _LEAST_NOISE), noise)
        times = np.maximum(ratios / noise, 1)
        chances = (2 * times / (1 + times**2)) ** self._samples_off  # bounds the tail of the F distribution
        failing = np.flatnonzero((ratios > self._limit) & (chances * len(ratios) < _FALSE_ALARMS))
        if not len(failing):
            return []
        worst, *others = sorted(failing.tolist(), key=lambda index: -ratios[index])
        size = math.sqrt(self._energy[worst] / self._samples)
        error = math.sqrt(self._error[worst] / self._samples)
        text = f"is always 0, where its RMS was {size:.2g}"
        if not self._is_zeroed[worst]:
            text = f"has an RMS error of {error:.2g}, which is {ratios[worst]:.2g} of its own scale"
        text = f"value {self._place(worst)} of '{self._name}' {text}"
        if others:
            text += f", and value{'s' * (len(others) > 1)} {some([self._place(n) for n in others])} also differ"
            text += "s" * (len(others) == 1)
        return [Discrepancy(min(float(ratios[worst]) / self._limit, 10), text, names_part=True)]

    def _scales(self) -> Any:
        squared = self._energy / self._samples
        if self._samples >= _STEADY:
            offset = _COARSE_OFFSET if self._tolerance.is_coarse else _FINE_OFFSET
            squared = np.maximum(squared - (self._total / self._samples) ** 2, squared / offset**2)
        least = np.where(self._is_chance, max(_FAINT * self._tolerance.score, _SILENT), _SILENT) * min(self._peak, 1)
        return np.sqrt(squared + (least + 1e-6) ** 2)

    def _place(self, index: int) -> str:
        place = [int(each) for each in np.unravel_index(index, self._shape)]
        return str(place if len(place) > 1 else place[0])
