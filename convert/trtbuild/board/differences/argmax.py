"""With no head, a tensor may still hold class scores, so a clear best index has to stay the best. Needs NumPy."""

from typing import Any, List, Tuple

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
            lead = _lead(expected, actual)
            scale = np.maximum(np.ptp(expected.astype(np.float64), axis=1), 1)
            margin = self._tolerance.error / 4 if self._tolerance.error else 0.4 * self._tolerance.channel
            self._rows = self._rows + len(lead)
            self._agreeing = self._agreeing + int((lead == 0).sum())
            self._clearly_changed += int((lead > margin * scale).sum())
        elif expected.ndim == 4:
            axis = channel_axes(expected.shape)[0]
            if 1 < expected.shape[axis] <= _MOST_CHANNELS:
                self._pixels.add(self._name, *self._best_channels(expected, actual, axis), where)

    def _best_channels(self, expected: Any, actual: Any, axis: int) -> Tuple[Any, Any]:
        """Of both, with the expected one on both sides where it has no clear lead."""
        best = expected.argmax(axis=axis)
        chosen = actual.argmax(axis=axis)
        differing = np.nonzero(best != chosen)
        if len(differing[0]):
            lead = _lead(*(np.moveaxis(side, axis, -1)[differing] for side in (expected, actual)))
            is_clear = lead > self._tolerance.channel / 2 * expected.std(dtype=np.float64)
            chosen[differing] = np.where(is_clear, chosen[differing], best[differing])
        return best, chosen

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


def _lead(expected: Any, actual: Any) -> Any:
    """In each row, how far the expected best index is ahead of the actual one, in the expected values."""
    wanted = expected.astype(np.float32)
    return wanted.max(axis=1) - wanted[np.arange(len(wanted)), actual.argmax(axis=1)]
