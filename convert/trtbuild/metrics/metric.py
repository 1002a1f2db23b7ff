"""The base of every task's metric."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..board.base.errors import Error, UsageError
from ..datasets.classes import line_up
from ..datasets.dataset import Dataset, Item
from ..pictures import Placement
from .measure import COUNTS, FOUND, OVERLAPS, Array, Measure


class Answer(NamedTuple):
    """A model's final results for one sample, as a batch of one."""

    number: int
    item: Item
    results: Mapping[str, Any]
    placed: Placement | None = None  # None: the sample is no picture
    inputs: Mapping[str, Any] = {}

    @property
    def placement(self) -> Placement:
        """Of the picture in the pixels that the results are in."""
        if self.placed is None:
            raise UsageError(f"{self.item.picture} is no picture", fix="score this task on labelled pictures")
        return self.placed


class Figure(NamedTuple):
    name: str
    measure: Measure
    overlaps: range = OVERLAPS
    unit: str = ""  # none for a share from 0 to 1
    higher_is_better: bool = True


class Metric:
    """It keeps some bytes for each object or class in a picture, and no picture or mask."""

    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        self.data = data
        self.model = model  # as the manifest has it
        self.classes: dict[int, int] = {}  # the model's, by the data's
        self.unscored: list[str] = []  # results that the data has no labels for
        self._counts: dict[str, bytearray] = defaultdict(bytearray)
        self._found: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, answer: Answer) -> None:
        raise NotImplementedError

    def figures(self) -> Iterator[Figure]:
        """The one that the model is judged by comes first."""
        raise NotImplementedError

    def name_of(self, index: int) -> str:
        names = self.data.names
        labels = self.model.get("labels") or ()
        named = (names[own] for own, other in self.classes.items() if other == index and own in names)
        label = labels[index] if len(labels) > max(index, *self.classes.values()) else None
        return label or next(named, f"class {index}")

    def line_up(self, used: Collection[int], count: int | None) -> None:
        self.classes = line_up(self.data, used, self.model.get("labels"), count)

    def note_counts(self, kind: str, rows: list[tuple[Any, ...]]) -> None:
        self._counts[kind] += np.array(rows, COUNTS).tobytes()

    def note_found(self, kind: str, rows: list[tuple[float, ...]]) -> None:
        self._found[kind] += np.array(rows, FOUND).tobytes()

    def measure(self, kind: str, pooled: bool = False) -> Measure:
        found = np.frombuffer(self._found[kind], FOUND) if kind in self._found else None
        return Measure(np.frombuffer(self._counts[kind], COUNTS), found, pooled)


def require_numbers(values: Array, name: str, answer: Answer) -> None:
    if np.isnan(values).any():
        fix = "build it, and the checks say where the NaN arises"
        raise Error(f"the model gives NaN in '{name}' for {answer.item.picture}", fix=fix)


def at_picture_size(mask: Array, placement: Placement, outside: int) -> Array:
    """For each pixel of the picture, the value of `mask` under its centre."""
    cells = []
    for axis in (0, 1):
        centres = (np.arange(placement.size[axis]) + 0.5) * placement.scale[axis] + placement.offset[axis]
        length = mask.shape[1 - axis]
        cells.append(np.floor(centres * length / placement.canvas[axis]).astype(int).clip(-1, length) + 1)
    return np.asarray(np.pad(mask, 1, constant_values=outside)[cells[1]][:, cells[0]])
