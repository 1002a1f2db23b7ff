"""Compares whole numbers value by value, by class: masks and class numbers. Needs NumPy."""

from collections import Counter
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Tuple

import numpy as np

from .mask_slices import MaskSlices, is_mask
from .slicing import Categories
from .tolerance import Discrepancy, Tolerance

_WELL_SEEN = 1e-3  # of one sample's values; a class with fewer counts for less, as its edge is all there is of it
_FEWEST = 4  # values of a class
_LOST = 10  # times the loss that all classes may have together
_ENOUGH = 20  # values, to call one that differs a tie
_MOST_BINS = 1 << 12


class _Class(NamedTuple):
    loss: float
    weight: float
    output: str
    number: int


class Classes:
    """The loss is one less the mean IoU of all outputs' classes, over all samples."""

    def __init__(
        self,
        tolerance: Tolerance,
        label: Callable[[int], str] = "class {}".format,
        cameras: Optional[Categories] = None,
    ) -> None:
        """With `cameras`, masks are also judged by region and camera."""
        self._tolerance = tolerance
        self._cameras = cameras
        self._label = label
        self._masks: Dict[str, MaskSlices] = {}
        self._same: Dict[Tuple[str, int], int] = Counter()
        self._differing: Dict[Tuple[str, int], int] = Counter()
        self._sample_size: Dict[str, int] = {}
        self._count = self._changed = 0
        self._worst_sample = (0.0, "")

    def add(self, name: str, expected: Any, actual: Any, where: str) -> float:
        wanted = expected.ravel()
        found = actual.ravel()
        differs = wanted != found
        for number, count in _counts(wanted):
            self._same[name, number] += count
        for number, count in _counts(wanted[differs]):
            self._same[name, number] -= count
            self._differing[name, number] += count
        for number, count in _counts(found[differs]):
            self._differing[name, number] += count
        if self._cameras and is_mask(expected):
            if name not in self._masks:
                self._masks[name] = MaskSlices(name, self._tolerance, self._cameras, self._label)
            self._masks[name].add(expected, actual)
        changed = int(np.count_nonzero(differs))
        self._count = self._count + wanted.size
        self._changed = self._changed + changed
        self._sample_size[name] = max(self._sample_size.get(name, 0), wanted.size)
        share = max(changed - 1, 0) / max(wanted.size, 1)
        text = f"{changed / max(wanted.size, 1):.1%} of the values of '{name}' differ ({where})"
        self._worst_sample = max(self._worst_sample, (share, text))
        return share / self._tolerance.task

    def discrepancies(self) -> List[Discrepancy]:
        if not self._sample_size:
            return []
        classes = [self._class(*key) for key in sorted({*self._same, *self._differing})]
        if len(classes) <= len({one.output for one in classes}) and not self._changed:
            names = ", ".join(f"'{name}'" for name in self._sample_size)
            return [Discrepancy(0.0, f"every value of {names} is the same", False)]
        if self._changed == 1 and self._count < _ENOUGH and not self._tolerance.error:
            return [Discrepancy(0.0, f"1 of only {self._count} whole numbers differs, which may be a tie", False)]
        loss = sum(one.loss * one.weight for one in classes) / sum(one.weight for one in classes)
        worst = max(classes, key=lambda one: one.loss * one.weight)
        lowest = f"{self._label(worst.number)} of '{worst.output}' has IoU {1 - worst.loss:.3f}"
        text = f"mean IoU {1 - loss:.3f} over {len(classes)} classes; {lowest}"
        if not loss:
            text = "all whole numbers " + "but one " * bool(self._changed) + "agree"
        found = [Discrepancy(loss / self._tolerance.task, text)]
        limit = min(_LOST * self._tolerance.task, 0.6)
        # A speck may come or go as a whole, so it takes more of a class to call it lost.
        needed = 10 if self._tolerance.is_coarse else 2
        for one in classes:
            if one.loss > limit and self._differing[one.output, one.number] >= needed * self._enough(one.output):
                text = f"{self._label(one.number)} of '{one.output}' has IoU {1 - one.loss:.3f}"
                found.append(Discrepancy(one.loss / limit, text))
        if self._worst_sample[0] > limit:
            found.append(Discrepancy(self._worst_sample[0] / limit, self._worst_sample[1]))
        return found + [one for slices in self._masks.values() for one in slices.discrepancies()]

    def _enough(self, output: str) -> float:
        return max(_WELL_SEEN * self._sample_size[output], _FEWEST)

    def _class(self, output: str, number: int) -> _Class:
        differing = self._differing[output, number]
        union = self._same[output, number] + differing
        is_tie = self._changed == 1 and not self._tolerance.error
        return _Class(0.0 if is_tie else differing / union, min(union / self._enough(output), 1), output, number)


def _counts(values: Any) -> Iterable[Tuple[int, int]]:
    """Each number and how often it is there."""
    values = values.astype(np.int64, copy=False)
    if values.size and values.max() - float(values.min()) < _MOST_BINS:  # saves sorting a mask
        lowest = values.min()
        bins = np.bincount(values - lowest)
        numbers = np.flatnonzero(bins)
        return zip((numbers + lowest).tolist(), bins[numbers].tolist())
    numbers, counts = np.unique(values, return_counts=True)
    return zip(numbers.tolist(), counts.tolist())
