"""Compares a float tensor whose meaning is not known: each channel on its own scale. Needs NumPy."""

import math
from typing import Any, Dict, List, Sequence, Tuple

import numpy as np

from ..base.text import some
from .tolerance import Discrepancy, Tolerance

_FEW = 32  # values of a channel, below which its spread is chance
_OFFSET = 5  # a channel's scale is its spread, and at least this part of its size
_ALIKE = 50  # a channel with few values takes the usual scale, unless it is smaller by more than this
_QUIET = 0.25  # a channel that is all but silent, as an absent class's scores are, counts as one such value a sample
_ONE_SAMPLE = 3  # times the error that all may have together
_OTHER_AXIS = 5  # likewise; it mostly counts places, of which a few are always unsteady
_UNSTEADY = 50  # one in this many of those places is left out
_RARE = 0.1  # the mean of a channel of probabilities that are mostly near zero
_MOST = 0.35  # for any channel, so that a halved one fails
_SCALED = 0.5  # of the tolerance for one score; rounding is noise, and does not scale a whole tensor
_SHOWN = 6
_LARGE = 1 << 14  # values
_SAFE = 1e12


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
    expected, actual = _summable(expected, actual)
    difference = float(np.abs(expected - actual).max())
    lowest = float(expected.min())
    highest = float(expected.max())
    largest = max(-lowest, highest)
    # A tensor with next to no spread, such as a single number, is judged by its size.
    spread = highest - lowest
    scale = spread if spread > largest / 100 and expected.size > 8 else max(spread, largest)
    return difference / scale if scale else (float("inf") if difference > 1e-6 else 0.0)


class _Axis:
    """Sums for each index of one axis, so that memory does not grow with the samples."""

    def __init__(self, size: int) -> None:
        self.total, self.energy, self.error, self.outlier, self.product = np.zeros((5, size))
        self.count = self.samples = 0
        self.peak = 0.0
        self.is_chance = np.ones(size, bool)

    def add(self, expected: Any, error: Any, squared_error: Any) -> Any:
        """Each is (before, channels, after). Returns each channel's mean squared error in these values alone."""
        count = error.shape[0] * error.shape[2]
        total = squared_error.sum(axis=(0, 2)).astype(np.float64)
        outlier = squared_error.max(axis=(0, 2))
        lowest = expected.min(axis=(0, 2))
        highest = expected.max(axis=(0, 2))
        self.product += np.einsum("ijk,ijk->j", expected, error)
        self.total += expected.sum(axis=(0, 2))
        self.energy += np.einsum("ijk,ijk->j", expected, expected)
        self.error += total
        self.outlier = np.maximum(self.outlier, outlier)
        self.count += count
        self.samples += 1
        self.peak = max(self.peak, -float(lowest.min()), float(highest.max()))
        self.is_chance &= (lowest >= 0) & (highest <= 1)
        return (total - outlier * (count >= _FEW)) / count

    def scales(self) -> Any:
        """Squared."""
        scale = self.energy / self.count
        if self.count >= _FEW:
            scale = np.maximum(scale - (self.total / self.count) ** 2, scale / _OFFSET**2)
        else:
            usual = np.median(scale)
            scale = np.where(scale * _ALIKE**2 > usual, np.maximum(scale, usual), scale)
        return scale + (_QUIET * min(self.peak, 1) + 1e-6) ** 2 * self.samples / self.count

    def leeway(self) -> Any:
        """A sigmoid's tail turns a small error of its input into a large one of its own small values."""
        return np.where(self.is_chance & (self.total < _RARE * self.count) & (self.count >= _FEW), 2.0, 1.0)

    def gain(self) -> float:
        """By how much the median channel has grown."""
        return float(np.median(self.product / np.maximum(self.energy, self.scales() * self.count)))

    def errors(self) -> Any:
        """Without each channel's worst value, which may be a tie."""
        error = self.error - self.outlier * (self.count >= _FEW)
        return np.sqrt(np.maximum(error, 0) / self.count / self.scales())


def channel_axes(shape: Sequence[int]) -> List[int]:
    """Nothing says whether the second axis or the last has the channels, so this gives both, the likelier first."""
    second = min(1, len(shape) - 1)
    last = len(shape) - 1
    if len(shape) >= 4:  # a map's height and width are mostly alike
        is_last = abs(math.log(shape[-1] / shape[-2])) > abs(math.log(shape[1] / shape[2]))
    else:
        is_last = shape[last] < shape[second]
    axes = list(dict.fromkeys([last, second] if is_last else [second, last]))
    return axes if len(shape) >= 4 else [axis for axis in axes if shape[axis] > 1] or axes[:1]


def _summable(expected: Any, actual: Any) -> List[Any]:
    """A large tensor stays in FP32, which is several times faster, unless its squares could overflow."""
    sides = [np.atleast_1d(side) for side in (expected, actual)]
    is_cheap = expected.size >= _LARGE and all(max(-float(x.min()), float(x.max())) < _SAFE for x in sides)
    return [side.astype(np.float32 if is_cheap else np.float64, copy=False) for side in sides]


class Channels:
    def __init__(self, name: str, tolerance: Tolerance) -> None:
        self._name = name
        self._tolerance = tolerance
        self._axes: Dict[Tuple[int, int, bool], _Axis] = {}  # by axis, its size, and whether it is the likelier one
        self._worst_value = self._worst_sample = (0.0, "")

    def add(self, expected: Any, actual: Any, where: str) -> float:
        if not expected.size:
            return 0.0
        if self._tolerance.error:
            self._worst_value = max(self._worst_value, (relative_error(expected, actual), where))
        wanted, found = _summable(expected, actual)
        difference = found - wanted
        squared = difference**2
        excess = 0.0
        for axis, is_likely in zip(channel_axes(wanted.shape), (True, False)):
            size = wanted.shape[axis]
            shape = (int(np.prod(wanted.shape[:axis])), size, -1)
            if (axis, size, is_likely) not in self._axes:
                self._axes[axis, size, is_likely] = _Axis(size)
            sums = self._axes[axis, size, is_likely]
            own = sums.add(*(values.reshape(shape) for values in (wanted, difference, squared)))
            if is_likely:
                excess = float(np.mean(own / sums.scales() / sums.leeway() ** 2)) / self._tolerance.channel**2
        self._worst_sample = max(self._worst_sample, (excess, where))
        return excess

    def discrepancies(self) -> List[Discrepancy]:
        if not self._axes:
            return [Discrepancy(0.0, f"'{self._name}' is empty", False)]
        judged = [
            (axis, likely, sums) for (axis, _, likely), sums in self._axes.items() if likely or sums.count >= _FEW
        ]
        found = [max((self._judge(*each) for each in judged), key=lambda one: (one.is_evidence, one.excess))]
        excess, where = self._worst_sample
        if excess > _ONE_SAMPLE**2 and found[0].excess <= 1:
            text = f"'{self._name}' differs by {excess**0.5 * self._tolerance.channel:.2g} of its scale ({where})"
            found.append(Discrepancy(excess / _ONE_SAMPLE**2, text))
        if not self._tolerance.error:
            return found
        error, where = self._worst_value
        excess = (error / self._tolerance.error) ** 2
        is_evidence = found[0].is_evidence
        text = f"'{self._name}' differs by {error:.2g} of its range ({where})"
        if excess <= 1:
            text = f"largest error {error:.2g} of the range" if is_evidence else found[0].text
        largest = Discrepancy(excess, text, is_evidence)
        return [largest] if self._tolerance.is_own else [largest, *(one for one in found if one.excess > 1)]

    def _judge(self, axis: int, is_likely: bool, sums: _Axis) -> Discrepancy:
        errors = sums.errors()
        usual = self._tolerance.channel
        if not is_likely:
            errors = np.minimum(errors, np.sort(errors)[-1 - len(errors) // _UNSTEADY])
        worst = float(errors.max())
        median = float(np.median(errors / sums.leeway())) * is_likely
        if not sums.peak and not worst:
            return Discrepancy(0.0, f"'{self._name}' is all zeros", False)
        # The worst of many channels is worse than the worst of few, by chance alone.
        limit = usual * (1 + math.log(len(errors)) / 2) if is_likely else usual * _OTHER_AXIS
        excesses = errors / np.minimum(limit * sums.leeway(), max(_MOST, usual * _OTHER_AXIS / 2))
        failing = np.flatnonzero(excesses > 1)
        gain = sums.gain() if is_likely and sums.count * len(errors) >= _FEW else 0.0
        scaled = abs(gain) / max(_SCALED * self._tolerance.score, usual / 3)
        if len(failing):
            place = f"channel{'s' * (len(failing) > 1)} {some(failing.tolist(), _SHOWN)} of axis {axis}"
            amount = "up to " * (len(failing) > 1) + f"{errors[failing].max():.2g}"
            text = f"'{self._name}' differs by {amount} of the channel's own scale, in {place}"
        elif median > usual:
            text = f"'{self._name}' differs by {np.median(errors):.2g} of the channel's own scale, in most channels"
        elif scaled > 1:
            text = f"'{self._name}' is {1 + gain:.3f} times what it was"
        elif sums.count >= _FEW * sums.samples and is_likely:
            text = f"each channel of '{self._name}' is within {worst:.2g} of its scale"
        else:  # a channel of few values borrows its scale, and a few places of the other axis are left out
            text = f"the median channel of '{self._name}' is within {np.median(errors):.2g} of its scale"
        return Discrepancy(max(float(excesses.max()), median / usual, scaled * (scaled > 1)) ** 2, text)
