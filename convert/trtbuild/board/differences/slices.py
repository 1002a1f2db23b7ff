"""Finds the part of the results that is clearly damaged, which a mean would hide. It keeps only sums. Needs NumPy.

A task says of each result whether it is damaged, and where it belongs:

    distance = Ranges("distance", [10, 20, 40], "{} metres away")
    slices = Slices(tolerance, "confident objects", "are lost", [(classes,), (distance,), (classes, distance)])
    slices.add(is_lost, category=..., distance=...)
"""

import math
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Union

import numpy as np

from ..base.text import some
from .slicing import Categories, Ranges
from .tolerance import Discrepancy, Tolerance

Slicing = Sequence[Union[Categories, Ranges]]  # cuts by all of these at once; at most one is `Categories`


class _Rounding(NamedTuple):
    chance: float  # that it damages one result, at most
    share: float  # of a slice, below which the damage is left to the mean
    most_per_sample: float  # independent results that one sample's map can lose
    least_part: float = 0


# Fitted to trained models by benchmarks/verdicts.py.
_FINE = _Rounding(0.005, 0.15, 4)
_COARSE = _Rounding(0.02, 0.3, 2)
_FALSE_ALARMS = 0.005  # the chance that rounding fails any slice at all
_ALWAYS = 5  # damaged results, which fail wherever they are half of a slice
_FEWEST = 2  # damaged results
_SLACK = 1e-6  # for sums of fractions


class _Damage(NamedTuple):
    evidence: float  # the log of the odds against rounding, after allowing for the number of slices
    name: str
    results: int
    damaged: int


class Slices:
    """`results` and `damage` word the verdict, as "7 of 9 `results` `damage`"."""

    def __init__(self, tolerance: Tolerance, results: str, damage: str, slicings: Sequence[Slicing]) -> None:
        self._rounding = _COARSE if tolerance.is_coarse else _FINE
        self._wording = f"{results} {damage}"
        self._tables = [_Table(slicing) for slicing in slicings]

    def add(self, is_damaged: Any, patch: Optional[float] = None, **values: Any) -> None:
        """Takes one sample's results. `values` has an array for each key of the slicings, and they all broadcast.

        Categories that are None do not apply to this sample, as cameras do not to a single picture.
        Give only results that rounding should leave alone: an object that is near a threshold is none.
        The pixels of a map go wrong together, so for those, `patch` says how many count as one result.
        """
        is_damaged = np.asarray(is_damaged, bool)
        if not is_damaged.size:
            return
        bins: Dict[Ranges, Any] = {}
        for table in self._tables:
            categories = values[table.categories.key] if table.categories else 0
            if categories is None:
                continue
            bins.update({each: each.bins(values[each.key]) for each in table.ranges if each not in bins})
            table.add(is_damaged, categories, bins, patch, self._rounding.most_per_sample)

    def discrepancies(self, least_part: float = 0) -> List[Discrepancy]:
        """Only a failure: the slice that is most surely damaged, and the other categories that fail as it does.

        A slice with less than `least_part` of its category's results is not judged.
        """
        rounding = self._rounding._replace(least_part=least_part)
        tables = [table.damage(rounding, len(self._tables)) for table in self._tables]
        failing = [sorted(found, reverse=True) for found in tables if found]
        if not failing:
            return []
        worst, *others = max(failing, key=lambda found: found[0].evidence)
        text = f"{worst.damaged:,} of {worst.results:,} {self._wording}"
        text = f"{worst.name}: {text}" if worst.name else text
        if others:
            text += ", and likewise " + some([f"{one.name}: {one.damaged:,} of {one.results:,}" for one in others])
        return [Discrepancy(1 + worst.damaged / worst.results, text, names_part=True)]


class _Table:
    """The sums of one slicing. Each category has its results, the damaged, and how many of those are independent."""

    def __init__(self, slicing: Slicing) -> None:
        self.categories = next((each for each in slicing if isinstance(each, Categories)), None)
        self.ranges = [each for each in slicing if isinstance(each, Ranges)]
        self._shape = [each.size for each in self.ranges]
        self._size = int(np.prod(self._shape))
        self._sums: Dict[int, Any] = {}

    def add(
        self, is_damaged: Any, categories: Any, bins: Dict[Ranges, Any], patch: Optional[float], most: float
    ) -> None:
        present, cells = _numbered(np.asarray(categories, np.int64))
        for each in self.ranges:
            cells = cells * each.size + bins[each]
        counted = np.bincount((2 * cells + is_damaged).ravel(), minlength=2 * len(present) * self._size)
        for category, pairs in zip(present, counted.reshape(len(present), self._size, 2)):
            if not pairs.any():
                continue
            damaged = pairs[:, 1]
            if category not in self._sums:
                self._sums[category] = np.zeros((3, self._size))
            sums = self._sums[category]
            sums[0] += pairs[:, 0] + damaged
            sums[1] += damaged
            sums[2] += damaged / max(patch, damaged.sum() / most) if patch else damaged

    def damage(self, rounding: _Rounding, tables: int) -> List[_Damage]:
        """The worst slice of each category that has a failing one."""
        suspects = [category for category, sums in self._sums.items() if sums[2].sum() >= _FEWEST - _SLACK]
        if not suspects:
            return []
        looked_at = sum(map(self._slice_count, self._sums.values()))
        penalty = math.log(tables * looked_at / _FALSE_ALARMS)
        totals = sum(sums[:2].sum(axis=1) for sums in self._sums.values())
        return [found for category in suspects for found in self._worst(category, rounding, penalty, totals)]

    def _slice_count(self, sums: Any) -> int:
        return int(np.prod([len(used) * (len(used) + 1) // 2 for used in self._used_bins(sums)]))

    def _used_bins(self, sums: Any) -> List[Any]:
        """Along each of the ranges. An empty bin makes no new slice."""
        return [np.unique(bins) for bins in np.nonzero(sums[0].reshape(self._shape))] if self.ranges else []

    def _worst(self, category: int, rounding: _Rounding, penalty: float, totals: Any) -> Iterator[_Damage]:
        used = self._used_bins(self._sums[category])
        runs = [np.triu_indices(len(bins)) for bins in used]
        sums = self._sums[category].reshape([3, *self._shape])
        for axis, (bins, (firsts, lasts)) in enumerate(zip(used, runs), 1):
            own = sums.take(bins, axis)
            running = own.cumsum(axis)
            sums = running.take(lasts, axis) - (running - own).take(firsts, axis)
        count, damaged, independent = sums.reshape(3, -1)
        is_judged = (count >= rounding.least_part * count.max()) & (independent >= _FEWEST - _SLACK)
        suspects = np.flatnonzero(is_judged & (damaged >= rounding.share * count))
        count, damaged, independent = (values[suspects] for values in (count, damaged, independent))
        share = damaged / count
        # Where all other results are whole, rounding is less likely to have done this.
        chance = ((totals[1] - damaged + 1) / (totals[0] - count + 1)).clip(_FINE.chance, rounding.chance)
        evidence = _surprise(independent, share, chance) - penalty
        fails = (evidence > 0) | ((share >= 0.5) & (independent >= _ALWAYS - _SLACK))
        if not fails.any():
            return
        worst = int(np.where(fails, evidence, -np.inf).argmax())
        names = [self.categories.name(category)] if self.categories else []
        places = np.unravel_index(suspects[worst], sums.shape[1:]) if self.ranges else ()
        for each, bins, (firsts, lasts), place in zip(self.ranges, used, runs, places):
            first = 0 if firsts[place] == 0 else int(bins[firsts[place]])
            last = each.size - 1 if lasts[place] == len(bins) - 1 else int(bins[lasts[place]])
            if last - first + 1 < each.size:
                names.append(each.name(first, last))
        yield _Damage(float(evidence[worst]), ", ".join(filter(None, names)), int(count[worst]), int(damaged[worst]))


def _numbered(categories: Any) -> Any:
    """Some categories that include all of these, and the place of each value among them."""
    low = int(categories.min())
    high = int(categories.max())
    if high - low < min(categories.size, 256):  # saves sorting a map
        return range(low, high + 1), categories - low
    present, places = np.unique(categories, return_inverse=True)
    return present.tolist(), places.reshape(categories.shape)


def _surprise(damaged: Any, share: Any, chance: Any) -> Any:
    """Minus the log of the Chernoff bound on the chance of so many damaged results, which make up this share."""
    share = np.minimum(share, 1 - 1e-9)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return damaged / share * divergence
