"""Metrics that are one sum over another: a share that is right, an IoU, a mean error, an error rate."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from .measure import Array, Measure, OfClass, weighted_sum


@dataclass(frozen=True)
class Ratio(Measure):
    """The sum of `amount` over the sum of `total`. For a mean of each sample's own figure, `total` is 1."""

    kind = "ratio"

    pooled: bool = False  # one ratio over all classes, rather than the mean of theirs
    root: bool = False  # as for an RMSE
    counts_hits: bool = False  # `amount` counts labelled things that are each right or wrong, and not pixels
    hit_above: float | None = None  # else, the ratio above which a class counts as found in a sample

    def of_class(self, weights: Array) -> Array:
        ratio = weighted_sum(self.counts, "amount", weights) / weighted_sum(self.counts, "total", weights)
        return np.asarray(np.sqrt(ratio) if self.root else ratio)

    def mean(self, weights: Array, classes: Collection[OfClass] | None = None) -> Array:
        if not self.pooled:
            return super().mean(weights, classes)
        with np.errstate(invalid="ignore"):
            return self.of_class(weights)

    def hits(self) -> Array | None:
        if self.hit_above is None:
            return self.counts if self.counts_hits else None
        cells = self.counts[self.counts["labelled"] > 0]
        cells["amount"] = cells["amount"] > self.hit_above * cells["total"]
        cells["labelled"] = 1
        cells["total"] = 1
        return cells

    def errors(self, samples: int, higher_is_better: bool) -> Array:
        amount = np.bincount(self.counts["sample"], self.counts["amount"], samples)
        total = np.bincount(self.counts["sample"], self.counts["total"], samples)
        return np.asarray(total - amount if higher_is_better else amount / np.maximum(total, 1e-12))
