"""Whether a part of the data lost more of what the old model got right than chance explains.

A bootstrap needs many samples, and a rare class has few. But if the new model loses one object in 100 elsewhere, then
to lose all five motorcycles is no accident.
"""

import math
from dataclasses import dataclass

import numpy as np

from .measure import Array, Measure, cells_of

_LEAST_RATE = 0.02  # of losing a hit by chance, however few are lost elsewhere
_HARDER = 2  # some parts lie nearer to the threshold than the rest, and objects in one picture go together
_FEWEST_SAMPLES = 2  # that lose something: one odd picture condemns no class


@dataclass(frozen=True)
class LostHits:
    cells: Array  # for each sample and class of the part: the old model's hits as `total`, the new one's as `amount`
    rate: float = 1.0  # at which hits are lost elsewhere

    @classmethod
    def between(cls, old: Measure, new: Measure) -> "LostHits | None":
        before = old.hits()
        after = new.hits()
        if before is None or after is None:
            return None
        cells, (of_before, of_after) = cells_of(before, after)
        cells["total"] = np.bincount(of_before, before["amount"], len(cells))
        cells["amount"] = np.bincount(of_after, after["amount"], len(cells))
        return cls(cells)

    @property
    def hits(self) -> int:
        return int(self.cells["total"].sum())

    @property
    def lost(self) -> int:
        """Less those that it gained."""
        return self.hits - int(self.cells["amount"].sum())

    def in_class(self, category: int) -> "LostHits":
        return LostHits(self.cells[self.cells["category"] == category]).as_part_of(self)

    def in_samples(self, mask: Array) -> "LostHits":
        return LostHits(self.cells[mask[self.cells["sample"]]]).as_part_of(self)

    def as_part_of(self, whole: "LostHits | None") -> "LostHits":
        if whole is None:
            return self
        lost_elsewhere = max(whole._losses().sum() - self._losses().sum(), 0)
        hits_elsewhere = max(whole.hits - self.hits, 0)
        return LostHits(self.cells, float(lost_elsewhere + 1) / (hits_elsewhere + 2))

    def chance(self) -> float:
        """Of losing this many or more: the binomial distribution's tail."""
        rate = min(max(_HARDER * self.rate, _LEAST_RATE), 1)
        hits = self.hits
        lost = self.lost
        samples = len(np.unique(self.cells["sample"][self._losses() > 0]))
        if lost <= rate * hits or samples < _FEWEST_SAMPLES:
            return 1.0
        return sum(math.exp(_log_binomial(hits, count, rate)) for count in range(lost, hits + 1))

    def _losses(self) -> Array:
        return np.asarray(np.maximum(self.cells["total"] - self.cells["amount"], 0))


def _log_binomial(trials: int, count: int, rate: float) -> float:
    ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
    return ways + count * math.log(rate) + (trials - count) * math.log1p(-rate)
