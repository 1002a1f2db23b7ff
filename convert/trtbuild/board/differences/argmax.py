"""With no head, a tensor may still hold class scores, so a clear best index has to stay the best. Needs NumPy."""

from typing import Any, List

import numpy as np

from .classes import Classes
from .tensors import channel_axes
from .tolerance import Discrepancy, Tolerance

_MOST_CHANNELS = 32  # a map with more is taken for features
_COARSE_ROWS = 0.1  # the share of rows whose clear best index INT8 may change


class ArgmaxAgreement:
    def __init__(self, name: str, tolerance: Tolerance) -> None:
        self._name = name
        self._tolerance = tolerance
        self._pixels = Classes(tolerance)
        self._rows = self._agreeing = self._clearly_changed = 0

    def add(self, expected: Any, actual: Any, where: str) -> None:
        if not expected.size or (self._tolerance.is_own and expected.ndim != 2):
            return
        if expected.ndim == 2 and expected.shape[1] > 1:
            lead = _lead(expected, actual, 1)
            scale = np.maximum(np.ptp(expected.astype(np.float64), axis=1), 1)
            margin = self._tolerance.error / 4 if self._tolerance.error else 0.4 * self._tolerance.channel
            self._rows = self._rows + len(lead)
            self._agreeing = self._agreeing + int((lead == 0).sum())
            self._clearly_changed += int((lead > margin * scale).sum())
        elif expected.ndim == 4:
            axis = channel_axes(expected.shape)[0]
            if 1 < expected.shape[axis] <= _MOST_CHANNELS:
                is_clear = _lead(expected, actual, axis) > self._tolerance.channel / 2 * expected.std(dtype=np.float64)
                best = expected.argmax(axis=axis)
                self._pixels.add(self._name, best, np.where(is_clear, actual.argmax(axis=axis), best), where)

    def discrepancies(self) -> List[Discrepancy]:
        """Only failures, as it is a guess that these are scores."""
        found = [
            one._replace(text="by the best channel of each pixel, " + one.text) for one in self._pixels.discrepancies()
        ]
        if self._clearly_changed > _COARSE_ROWS * self._tolerance.is_coarse * self._rows:
            excess = 1 + self._clearly_changed / self._rows
            found.append(
                Discrepancy(excess, f"top-1 of '{self._name}' agrees on only {self._agreeing} of {self._rows} rows")
            )
        return [one for one in found if one.excess > 1]


def _lead(expected: Any, actual: Any, axis: int) -> Any:
    """How far the expected best index is ahead of the actual one, in the expected values."""
    wanted = np.moveaxis(expected, axis, -1).reshape(-1, expected.shape[axis]).astype(np.float32)
    chosen = actual.argmax(axis=axis)
    return (wanted.max(axis=1) - wanted[np.arange(len(wanted)), chosen.ravel()]).reshape(chosen.shape)
