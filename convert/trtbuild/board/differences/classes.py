"""Compares whole numbers value by value, by class: masks, class numbers, indices. Needs NumPy."""

from collections import Counter
from typing import Any, Callable, Dict, List, NamedTuple, Tuple

import numpy as np

from .tolerance import Discrepancy, Tolerance

_WELL_SEEN = 1e-3  # of one sample's values; a class with fewer counts for less, as its edge is all there is of it
_FEWEST = 4  # values of a class
_LOST = 10  # times the loss that all classes may have together
_ENOUGH = 20  # values, to call one that differs a tie


class _Class(NamedTuple):
    loss: float
    weight: float
    output: str
    number: int


class Classes:
    """The loss is one less the mean IoU of all outputs' classes, over all samples."""

    def __init__(self, tolerance: Tolerance, label: Callable[[int], str] = "class {}".format) -> None:
        self._tolerance = tolerance
        self._label = label
        self._same: Dict[Tuple[str, int], int] = Counter()
        self._differing: Dict[Tuple[str, int], int] = Counter()
        self._sample_size: Dict[str, int] = {}
        self._count = self._changed = 0
        self._worst_sample = (0.0, "")

    def add(self, name: str, expected: Any, actual: Any, where: str) -> float:
        wanted = expected.ravel().astype(np.int64)
        found = actual.ravel().astype(np.int64)
        differs = wanted != found
        for sums, values in (
            (self._same, wanted[~differs]),
            (self._differing, np.append(wanted[differs], found[differs])),
        ):
            for number, count in zip(*np.unique(values, return_counts=True)):
                sums[name, int(number)] += int(count)
        changed = int(differs.sum())
        self._count = self._count + wanted.size
        self._changed = self._changed + changed
        self._sample_size[name] = max(self._sample_size.get(name, 0), wanted.size)
        share = max(changed - 1, 0) / max(wanted.size, 1)
        self._worst_sample = max(self._worst_sample, (share, f"{share:.1%} of the values of '{name}' differ ({where})"))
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
        text = f"mean IoU {1 - loss:.3f} over {len(classes)} classes; {lowest}" if loss else "all whole numbers agree"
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
        return found

    def _enough(self, output: str) -> float:
        return max(_WELL_SEEN * self._sample_size[output], _FEWEST)

    def _class(self, output: str, number: int) -> _Class:
        differing = self._differing[output, number]
        union = self._same[output, number] + differing
        is_tie = self._changed == 1 and not self._tolerance.error
        return _Class(0.0 if is_tie else differing / union, min(union / self._enough(output), 1), output, number)
