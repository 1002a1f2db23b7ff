"""Metrics, kept as a few numbers for each picture, so that they can be computed again for any resampling of those."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A detection. Bit n of `matched` and of `ignored` is for the nth overlap, from 0.5 to 0.95.
FOUND = np.dtype([("picture", "u4"), ("category", "u4"), ("score", "f4"), ("matched", "u2"), ("ignored", "u2")])
# Of one class in one picture: how many objects, pictures or pixels are labelled, are right, and are there in all.
# A metric that is a mean error keeps the sum of the errors as `right`.
COUNTS = np.dtype([("picture", "u4"), ("category", "u4"), ("labelled", "u4"), ("right", "f8"), ("total", "f8")])
OVERLAPS = range(10)

_RECALLS = np.linspace(0, 1, 101)
_RESAMPLES = 400
_MOST_VALUES = 1 << 17  # in one working array


@dataclass(frozen=True)
class Measure:
    """With `found`, COCO's average precision. Without, the share that is right, of each class or `pooled`."""

    counts: Array
    found: Array | None = None
    pooled: bool = False

    def to_arrays(self) -> dict[str, Array]:
        found = {} if self.found is None else {"found": self.found}
        return {"counts": self.counts, "pooled": np.array(self.pooled), **found}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Measure":
        return cls(arrays["counts"], arrays.get("found"), bool(arrays["pooled"]))

    def mean(self, weights: Array, overlaps: range = OVERLAPS) -> Array:
        """`weights` is (resamples, pictures), and says how often each picture is drawn. NaN where none is labelled."""
        with np.errstate(invalid="ignore"):
            if self.pooled:
                return np.asarray(_sum(self.counts, "right", weights) / _sum(self.counts, "total", weights))
            values = np.array([value for _, _, value in self.by_class(weights, overlaps)]).reshape(-1, len(weights))
            return np.asarray(np.nansum(values, 0) / np.isfinite(values).sum(0))

    def by_class(self, weights: Array, overlaps: range = OVERLAPS) -> Iterator[tuple[int, int, Array]]:
        """Each class, its count in the labels, and its value in each resample, or NaN if it does not occur there."""
        for category in np.unique(self.counts["category"]).tolist():
            counts = self.counts[self.counts["category"] == category]
            with np.errstate(invalid="ignore", divide="ignore"):
                total = _sum(counts, "total", weights)
                if self.found is None:
                    value = _sum(counts, "right", weights) / total
                else:
                    found = self.found[self.found["category"] == category]
                    value = _precision(found[np.argsort(-found["score"], kind="stable")], total, weights, overlaps)
            yield category, int(counts["labelled"].sum()), value


def _in_parts(function: Callable[[slice], Array], rows: int, width: int) -> Array:
    step = max(_MOST_VALUES // max(width, 1), 1)
    return np.concatenate([function(slice(at, at + step)) for at in range(0, rows, step)])


def _sum(counts: Array, column: str, weights: Array) -> Array:
    values = counts[column].astype(float)
    return _in_parts(lambda part: weights[part][:, counts["picture"]] @ values, len(weights), len(counts))


def _precision(found: Array, labelled: Array, weights: Array, overlaps: range) -> Array:
    """The best precision at or beyond each of 101 recalls, averaged over those and over the overlaps."""
    hits = [np.flatnonzero((found["matched"] & ~found["ignored"]) >> bit & 1) for bit in overlaps]
    crowds = [np.flatnonzero(found["ignored"] >> bit & 1) for bit in overlaps]

    def part(rows: slice) -> Array:
        drawn = weights[rows][:, found["picture"]]
        seen = drawn.cumsum(1, np.int32)
        total = np.zeros(len(drawn))
        for hit, crowd in zip(hits, crowds, strict=True):
            right = drawn[:, hit].cumsum(1, np.int32)
            ignored = np.pad(drawn[:, crowd].cumsum(1, np.int32), ((0, 0), (1, 0)))[:, np.searchsorted(crowd, hit)]
            best = np.maximum.accumulate((right / np.maximum(seen[:, hit] - ignored, 1))[:, ::-1], 1)[:, ::-1]
            reached = np.searchsorted(_RECALLS, right / labelled[rows, None], "right")
            total += (best * np.diff(reached, axis=1, prepend=0)).sum(1)
        return np.where(labelled[rows] > 0, total / len(_RECALLS) / len(overlaps), np.nan)

    return _in_parts(part, len(weights), len(found))


def once_each(pictures: int) -> Array:
    return np.ones((1, pictures), np.uint8)


def drop_interval(source: Measure, final: Measure, pictures: int) -> tuple[float, float]:
    """A paired bootstrap's 95% interval: both models are scored on the same redrawn pictures. It is seeded."""
    random = np.random.default_rng(0)
    weights = np.empty((_RESAMPLES, pictures), np.uint8)
    for row in weights:
        row[:] = np.bincount(random.integers(pictures, size=pictures), minlength=pictures)
    low, high = np.nanpercentile(source.mean(weights) - final.mean(weights), (2.5, 97.5))
    return float(low), float(high)
