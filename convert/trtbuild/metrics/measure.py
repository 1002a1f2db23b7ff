"""The interface of a metric's figures for each sample, from which any subset or resample of the data can be scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Of one class in one sample: how many objects, pictures or pixels are labelled, and the two sides of a ratio.
# `amount` is how many are right, or the sum of the errors. A metric with no classes uses the category 0.
COUNTS = np.dtype([("sample", "u4"), ("category", "u4"), ("labelled", "u4"), ("amount", "f8"), ("total", "f8")])

_MOST_VALUES = 1 << 17  # in one working array


class OfClass(NamedTuple):
    category: int
    labelled: int
    values: Array  # in each resample; NaN where the class does not occur


@dataclass(frozen=True)
class Measure(ABC):
    """Subclass it as a frozen dataclass, and list the class in `HostTask.own_measures`.

    Every field is an array or a plain value, so that it can be stored. A table is a structured array with the columns
    `sample` and `category`. `weights` is always (resamples, samples), and says how often each sample is drawn.
    """

    kind: ClassVar[str]  # its name in stored files

    counts: Array  # of `COUNTS`

    @abstractmethod
    def of_class(self, weights: Array) -> Array:
        """The value in each resample, of a measure whose tables hold a single class. NaN where it does not occur."""

    def by_class(self, weights: Array) -> Iterator[OfClass]:
        for category in np.unique(self.counts["category"]).tolist():
            own = self.only(classes=[category])
            with np.errstate(invalid="ignore", divide="ignore"):
                values = own.of_class(weights)
            yield OfClass(category, int(own.counts["labelled"].sum()), values)

    def mean(self, weights: Array, classes: Collection[OfClass] | None = None) -> Array:
        """The value in each resample, or NaN. `classes` is what `by_class` gave for these weights, if it is at hand."""
        rows = [each.values for each in (self.by_class(weights) if classes is None else classes)]
        values = np.array(rows).reshape(-1, len(weights))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(values, 0) / np.isfinite(values).sum(0))

    def hits(self) -> Array | None:
        """A table of `COUNTS` whose `amount` is how many labelled things are right, where each is right or wrong.

        With it, a class that is lost shows in a few samples.
        """
        return None

    def errors(self, samples: int, higher_is_better: bool) -> Array | None:
        """How much is wrong in each sample, if that can be said. It picks the samples that a report draws."""
        return None

    def only(self, samples: Array | None = None, classes: Collection[int] | None = None) -> "Measure":
        """`samples` is a mask. Those that stay keep their numbers."""
        tables = self._tables()
        if samples is not None:
            tables = {name: table[samples[table["sample"]]] for name, table in tables.items()}
        if classes is not None:
            tables = {name: table[np.isin(table["category"], list(classes))] for name, table in tables.items()}
        return replace(self, **tables)

    def renumbered(self, column: str, numbers: Array) -> "Measure":
        return replace(self, **{name: renumbered(table, column, numbers) for name, table in self._tables().items()})

    def joined(self, others: Sequence["Measure"]) -> "Measure":
        """With the same measure of other samples."""
        tables = [each._tables() for each in (self, *others)]
        return replace(self, **{name: np.concatenate([each[name] for each in tables]) for name in tables[0]})

    def _tables(self) -> dict[str, Array]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray) and value.dtype.names}


def renumbered(table: Array, column: str, numbers: Array) -> Array:
    """`numbers` has the new number for each old one. Rows that get -1, or lie past its end, are left out."""
    new = np.append(numbers, -1)[np.minimum(table[column], len(numbers))]
    kept: Array = table[new >= 0]
    kept[column] = new[new >= 0]
    return kept


def cells_of(*tables: Array) -> tuple[Array, list[Array]]:
    """An empty table of `COUNTS` with a row for each sample and class that occurs, and each table's rows in it."""
    places = [table["sample"].astype(np.int64) << 32 | table["category"] for table in tables]
    distinct = np.unique(np.concatenate(places))
    cells = np.zeros(len(distinct), COUNTS)
    cells["sample"] = distinct >> 32
    cells["category"] = distinct & 0xFFFFFFFF
    return cells, [np.searchsorted(distinct, each) for each in places]


def once_each(samples: int) -> Array:
    return np.ones((1, samples), np.uint8)


def weighted_sum(table: Array, column: str, weights: Array) -> Array:
    values = table[column].astype(float)
    return in_blocks(lambda rows: weights[rows][:, table["sample"]] @ values, len(weights), len(table))


def in_blocks(function: Callable[[slice], Array], rows: int, width: int) -> Array:
    """Calls `function` on a few resamples at a time, so that memory does not grow with their number."""
    step = max(_MOST_VALUES // max(width, 1), 1)
    return np.concatenate([function(slice(at, at + step)) for at in range(0, rows, step)])
