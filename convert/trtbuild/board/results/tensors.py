"""Compares a float tensor whose meaning is not known: each channel on its own scale. Needs NumPy."""

from typing import Any, Dict, List, Tuple

import numpy as np

from .tolerance import Finding, Tolerance

_FEW = 32  # values of a channel, below which its spread is chance
_OFFSET = 5  # a channel's scale is its spread, and at least this part of its size
_ALIKE = 50  # a channel with few values takes the usual scale, unless it is smaller by more than this
_QUIET = 0.25  # a channel that is all but silent, as an absent class's scores are, counts as one such value a sample
_ONE_SAMPLE = 2.5  # times the error that all may have together
_LONGER_AXIS = 4  # likewise; it mostly counts places, of which a few are always unsteady
_SCALED = 0.5  # of the tolerance for one score; rounding is noise, and does not scale a whole tensor
_SHOWN = 6


def relative_error(expected: Any, actual: Any) -> float:
    """Infinite for another shape, and for any NaN or infinity. For whole numbers, the share that differs."""
    if expected.shape != actual.shape:
        return float("inf")
    if not expected.size:
        return 0.0
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual))
    if not (np.isfinite(expected).all() and np.isfinite(actual).all()):
        return float("inf")
    expected = expected.astype(np.float64)
    difference, largest = float(np.abs(expected - actual).max()), float(np.abs(expected).max())
    # A tensor with next to no spread, such as a single number, is judged by its size.
    spread = float(np.ptp(expected))
    scale = spread if spread > largest / 100 and expected.size > 8 else max(spread, largest)
    return difference / scale if scale else (float("inf") if difference > 1e-6 else 0.0)


class _Axis:
    """Sums for each index of one axis, so that memory does not grow with the samples."""

    def __init__(self, size: int) -> None:
        self.total, self.energy, self.error, self.outlier, self.product = np.zeros((5, size))
        self.count = self.samples = 0
        self.peak = 0.0

    def add(self, expected: Any, error: Any) -> None:
        squared_error = error**2
        self.product += np.einsum("ij,ij->i", expected, error)
        self.total += expected.sum(axis=1)
        self.energy += np.einsum("ij,ij->i", expected, expected)
        self.error += squared_error.sum(axis=1)
        self.outlier = np.maximum(self.outlier, squared_error.max(axis=1))
        self.count, self.samples = self.count + expected.shape[1], self.samples + 1
        self.peak = max(self.peak, float(np.abs(expected).max()))

    def scales(self) -> Any:
        """Squared."""
        scale = self.energy / self.count
        if self.count >= _FEW:
            scale = np.maximum(scale - (self.total / self.count) ** 2, scale / _OFFSET**2)
        else:
            usual = np.median(scale)
            scale = np.where(scale * _ALIKE**2 > usual, np.maximum(scale, usual), scale)
        return scale + (_QUIET * min(self.peak, 1) + 1e-6) ** 2 * self.samples / self.count

    def gain(self) -> float:
        """By how much the median channel has grown."""
        return float(np.median(self.product / np.maximum(self.energy, self.scales() * self.count)))

    def errors(self) -> Any:
        """Without each channel's worst value, which may be a tie."""
        error = self.error - self.outlier * (self.count >= _FEW)
        return np.sqrt(np.maximum(error, 0) / self.count / self.scales())


class Channels:
    """Nothing says which axis has the channels, so both the second and the last are tried."""

    def __init__(self, name: str, tolerance: Tolerance) -> None:
        self._name, self._tolerance = name, tolerance
        self._axes: Dict[Tuple[int, int, int], _Axis] = {}  # by axis, its size, and the slack that it has
        self._worst_value = self._worst_sample = (0.0, "")

    def add(self, expected: Any, actual: Any, where: str) -> float:
        if not expected.size:
            return 0.0
        if self._tolerance.error:
            self._worst_value = max(self._worst_value, (relative_error(expected, actual), where))
        wanted = np.atleast_1d(expected).astype(np.float64)
        difference = actual - wanted
        axes = sorted({min(1, wanted.ndim - 1), wanted.ndim - 1}, key=lambda axis: (wanted.shape[axis], axis))
        axes = [axis for axis in axes if wanted.shape[axis] > 1] or axes[:1]
        excess = 0.0
        for axis, slack in zip(axes, (1, _LONGER_AXIS)):
            size = wanted.shape[axis]
            values, errors = (np.moveaxis(x, axis, 0).reshape(size, -1) for x in (wanted, difference))
            sums = self._axes.setdefault((axis, size, slack), _Axis(size))
            sums.add(values, errors)
            if slack == 1:
                squared, count = errors**2, errors.shape[1]
                own = (squared.sum(axis=1) - squared.max(axis=1) * (count >= _FEW)) / count
                excess = float(np.mean(np.maximum(own, 0) / sums.scales())) / self._tolerance.channel**2
        self._worst_sample = max(self._worst_sample, (excess, where))
        return excess

    def findings(self) -> List[Finding]:
        if not self._axes:
            return [Finding(0.0, f"'{self._name}' is empty", False)]
        found = [
            max(
                self._judge(axis, slack, sums)
                for (axis, _, slack), sums in self._axes.items()
                if slack == 1 or sums.count >= _FEW
            )
        ]
        excess, where = self._worst_sample
        if excess > _ONE_SAMPLE**2 and found[0].excess <= 1:
            error = excess**0.5 * self._tolerance.channel
            found.append(
                Finding(excess / _ONE_SAMPLE**2, f"'{self._name}' differs by {error:.2g} of its scale ({where})")
            )
        if not self._tolerance.error:
            return found
        error, where = self._worst_value
        excess, is_evidence = (error / self._tolerance.error) ** 2, found[0].is_evidence
        text = f"'{self._name}' differs by {error:.2g} of its range ({where})"
        largest = Finding(excess, text if excess > 1 else f"largest error {error:.2g} of the range", is_evidence)
        return [largest] if self._tolerance.is_own else [largest, *(one for one in found if one.excess > 1)]

    def _judge(self, axis: int, slack: int, sums: _Axis) -> Finding:
        errors, limit = sums.errors(), self._tolerance.channel * slack
        worst, failing = float(errors.max()), np.flatnonzero(errors > limit)
        text = f"each channel is within {worst:.2g} of its scale"
        if len(failing):
            shown = ", ".join(map(str, failing[:_SHOWN])) + f" and {len(failing) - _SHOWN} more" * (
                len(failing) > _SHOWN
            )
            place = f"channel{'s' * (len(failing) > 1)} {shown} of axis {axis}"
            text = f"'{self._name}' differs by {worst:.2g} of the channel's own scale, in {place}"
        if not sums.peak and not worst:
            return Finding(0.0, f"'{self._name}' is all zeros", False)
        gain = sums.gain() if slack == 1 and sums.count * len(errors) >= _FEW else 0.0
        scaled = abs(gain) / (_SCALED * self._tolerance.score)
        if scaled > 1 and not len(failing):
            text = f"'{self._name}' is {1 + gain:.3f} times what it was"
        return Finding(max(worst / limit, scaled * (scaled > 1)) ** 2, text)
