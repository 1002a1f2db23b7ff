"""Whether two models give the same maps: on the whole, at each range, and in each region. Needs NumPy."""

from typing import Any, Callable, List, Tuple

import numpy as np

from ...differences.slices import Slices
from ...differences.slicing import Ranges, centres, regions
from ...differences.tolerance import Discrepancy, Tolerance
from ..base import Agreement, Arrays
from .decoding import DEPTH, DISPARITY, FLOW, INVERSE_DEPTH, RELATIVE_DEPTH, Decoder, lengths

_OF_THE_MEAN = [0.25, 0.5, 1, 2, 4]
RANGES = {
    DEPTH: Ranges("range", [2, 5, 10, 20, 40], "{} metres away"),
    RELATIVE_DEPTH: Ranges("range", _OF_THE_MEAN, "at {} times the mean depth"),
    INVERSE_DEPTH: Ranges("range", _OF_THE_MEAN, "at {} times the mean inverse depth"),
    DISPARITY: Ranges("range", [8, 16, 32, 64, 128], "at a disparity of {} pixels"),
    FLOW: Ranges("range", [3, 10, 40], "moving {} pixels"),
}

# An error counts as a share of the pixel's own value. Values near zero count as these, as D1 and Fl forgive 3 pixels.
_LEAST_SHIFT = {DISPARITY: 0.025, FLOW: 0.05}  # of the picture's width
_LEAST_OF_MEAN = {DEPTH: 0.05, RELATIVE_DEPTH: 0.05, INVERSE_DEPTH: 0.5}

# Fitted to trained models by benchmarks/verdicts.py. Each is a multiple of the mean error that is allowed.
_GAIN = 2  # rounding is noise, and does not scale a whole map
_ONE_RANGE = 4
_ONE_SAMPLE = 5
_ONE_PIXEL = 6

_PATCHES = 400  # in a map; the pixels of one go wrong together
_FEWEST_PATCHES = 2  # from which a range is judged
_EDGE = 0.25  # the relative step to a neighbour, from which rounding may move a pixel to the other side
_FAINT = 0.01  # the mean relative size of a map that shows next to nothing


def error_scales(reference: Any, decoder: Decoder) -> Any:
    """What each pixel's error is a share of. `reference` is a map in the results' units."""
    sizes = lengths(reference)
    if decoder.is_in_pixels:
        across = decoder.seen[1]
        return np.maximum(sizes, _LEAST_SHIFT[decoder.kind] * (across.stop - across.start))
    return np.maximum(sizes, max(_LEAST_OF_MEAN[decoder.kind] * float(sizes.mean()), 1e-12))


class SameMaps(Agreement):
    def __init__(self, decoder: Decoder, results: Callable[[Arrays], Arrays], tolerance: Tolerance) -> None:
        self._decoder = decoder
        self._results = results
        self._tolerance = tolerance
        self._ranges = RANGES[decoder.kind]
        self._name = decoder.kind.replace("_", " ")
        self._damaged = _ONE_PIXEL * tolerance.task
        damage = f"have a {self._name} that is off by over {100 * self._damaged:.3g}%"
        self._slices = Slices(tolerance, "pixels", damage, [(self._ranges,), *regions("the map")])
        self._patches = np.zeros(self._ranges.size)  # in each range
        self._errors = np.zeros(self._ranges.size)  # their sum
        self._energy = 0.0  # of the expected values, each over its scale
        self._product = 0.0  # of those with the actual ones
        self._samples: List[Tuple[float, str]] = []  # each one's mean error
        self._shows_something = False

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        wanted = self._results(expected)[self._decoder.kind]
        found = self._results(actual)[self._decoder.kind]
        errors = [self._add_sample(self._part(one), self._part(other)) for one, other in zip(wanted, found)]
        self._samples += [(error, where) for error in errors]
        return max([0.0, *errors]) / self._tolerance.task

    def _part(self, result: Any) -> Any:
        """What the network saw. A frame's pixels between those of its input add nothing."""
        across, down = (max(int(1 / scale), 1) for scale in self._decoder.placement["scale"])
        return np.atleast_3d(result[self._decoder.seen][::down, ::across])

    def _add_sample(self, wanted: Any, found: Any) -> float:
        scales = error_scales(wanted, self._decoder)
        errors = np.minimum(lengths(found - wanted) / scales, 1)
        sizes = lengths(wanted)
        self._energy += float(np.square(sizes / scales).mean())
        self._product += float((np.sum(wanted * found, axis=2) / scales / scales).mean())
        self._shows_something |= bool((sizes / scales).mean() > _FAINT and np.ptp(wanted) > 0)
        if self._decoder.kind in (RELATIVE_DEPTH, INVERSE_DEPTH):
            sizes = sizes / max(float(sizes.mean()), 1e-12)
        patch = errors.size / _PATCHES
        bins = self._ranges.bins(sizes).ravel()
        self._patches += np.bincount(bins, minlength=self._ranges.size) / patch
        self._errors += np.bincount(bins, errors.ravel(), self._ranges.size) / patch
        is_smooth = _steps(wanted) < _EDGE * scales
        rows, columns = np.nonzero(is_smooth)
        x = self._places(0, errors.shape[1])[columns]
        y = self._places(1, errors.shape[0])[rows]
        self._slices.add(errors[is_smooth] > self._damaged, patch, range=sizes[is_smooth], x=x, y=y)
        return float(errors.mean())

    def _places(self, axis: int, count: int) -> Any:
        """As shares of the whole frame."""
        span = self._decoder.seen[1 - axis]
        return (span.start + centres(count) * (span.stop - span.start)) / self._decoder.placement["size"][axis]

    def discrepancies(self) -> List[Discrepancy]:
        if not self._samples:
            return []
        allowed = self._tolerance.task
        errors = np.array([error for error, _ in self._samples])
        mean = float(errors.mean())
        if not self._shows_something and mean <= allowed:
            return [Discrepancy(mean / allowed, f"the {self._name} is flat or next to zero in every sample", False)]
        # Less its standard error, up to a third, as a few samples may be unlucky ones.
        excess = (mean - min(float(errors.std()) / len(errors) ** 0.5, mean / 3)) / allowed
        found = [Discrepancy(excess, f"the {self._name} differs by {mean:.2%} on average")]
        error, where = max(self._samples)
        if excess <= 1 and error > _ONE_SAMPLE * allowed:
            text = f"the {self._name} of one sample differs by {error:.1%} ({where})"
            found.append(Discrepancy(error / _ONE_SAMPLE / allowed, text))
        gain = self._product / self._energy if self._shows_something else 1.0
        if abs(gain - 1) > _GAIN * allowed:
            text = f"the {self._name} is {gain:.3f} times what it was"
            found.append(Discrepancy(abs(gain - 1) / _GAIN / allowed, text))
        return found + self._worst_range(mean) + self._slices.discrepancies()

    def _worst_range(self, mean: float) -> List[Discrepancy]:
        errors = self._errors / np.maximum(self._patches, _FEWEST_PATCHES)
        worst = int(errors.argmax())
        error = float(errors[worst])
        excess = error / (_ONE_RANGE * self._tolerance.task)
        text = f"{self._ranges.name(worst, worst)}: the {self._name} differs by {error:.1%}"
        return [Discrepancy(excess, text, names_part=error > 2 * mean)] if excess > 1 else []


def _steps(values: Any) -> Any:
    """The larger difference between each pixel's opposite neighbours."""
    around = np.pad(values, ((1, 1), (1, 1), (0, 0)), "edge")
    return np.maximum(lengths(around[2:, 1:-1] - around[:-2, 1:-1]), lengths(around[1:-1, 2:] - around[1:-1, :-2]))
