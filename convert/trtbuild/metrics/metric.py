"""The base of every task's metric."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..board.base.errors import Error, UsageError
from ..datasets.classes import line_up
from ..datasets.dataset import Dataset, Item
from ..pictures import Placement
from .average_precision import FOUND, AveragePrecision
from .figure import Figure, Subset
from .measure import COUNTS, Array
from .ratio import Ratio
from .scorecard import BOXES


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
            raise UsageError(f"{self.item.file} is no picture", fix="score this task on labelled pictures")
        return self.placed


class Metric:
    """It keeps some bytes for each object or class in a sample, and no picture or mask."""

    has_classes = True  # false where the category is always 0, as for depth

    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        self.data = data
        self.model = model  # as the manifest has it
        self.classes: dict[int, int] = {}  # the model's, by the data's
        self.unscored: list[str] = []  # results that the data has no labels for
        self._counts: dict[str, bytearray] = defaultdict(bytearray)
        self._found: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, answer: Answer) -> None:
        raise NotImplementedError

    def add_to_gallery(self, answer: Answer) -> None:
        """Takes each sample of `Dataset.gallery`, before any other."""
        raise NotImplementedError

    def figures(self) -> Iterator[Figure]:
        """The one that the model is judged by comes first."""
        raise NotImplementedError

    def subsets(self) -> Iterator[Subset]:
        """Parts of the labels that are judged by themselves, beside the classes and the data's slices."""
        return iter(())

    def boxes(self) -> Array:
        """Of `BOXES`, for a report to draw where two releases differ most."""
        return np.zeros(0, BOXES)

    def key_of(self, index: int) -> str:
        """What the data calls a class of the model."""
        own = [number for number, other in self.classes.items() if other == index]
        names = sorted(self.data.names.get(number, str(number)) for number in own)
        return " + ".join(names) or self.name_of(index)

    def name_of(self, index: int) -> str:
        names = self.data.names
        labels = self.model.get("labels") or ()
        named = (names[own] for own, other in self.classes.items() if other == index and own in names)
        label = labels[index] if len(labels) > max([index, *self.classes.values()]) else None
        return label or next(named, f"class {index}")

    def line_up(self, used: Collection[int], count: int | None) -> None:
        self.classes = line_up(self.data, used, self.model.get("labels"), count)

    def note_counts(self, kind: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self._counts[kind] += np.array(rows, COUNTS).tobytes()

    def note_found(self, kind: str, rows: Sequence[tuple[float, ...]]) -> None:
        self._found[kind] += np.array(rows, FOUND).tobytes()

    def counts(self, kind: str) -> Array:
        return np.frombuffer(self._counts[kind], COUNTS)

    def ratio(self, kind: str, *, pooled: bool = False) -> Ratio:
        return Ratio(self.counts(kind), pooled)

    def average_precision(self, kind: str) -> AveragePrecision:
        return AveragePrecision(self.counts(kind), np.frombuffer(self._found[kind], FOUND))


def require_numbers(values: Array, name: str, answer: Answer) -> None:
    if np.isnan(values).any():
        fix = "build it, and the checks say where the NaN arises"
        raise Error(f"the model gives NaN in '{name}' for {answer.item.file}", fix=fix)


def at_picture_size(mask: Array, placement: Placement, outside: int) -> Array:
    """For each pixel of the picture, the value of `mask` under its centre."""
    cells = []
    for axis in (0, 1):
        centres = (np.arange(placement.size[axis]) + 0.5) * placement.scale[axis] + placement.offset[axis]
        length = mask.shape[1 - axis]
        cells.append(np.floor(centres * length / placement.canvas[axis]).astype(int).clip(-1, length) + 1)
    return np.asarray(np.pad(mask, 1, constant_values=outside)[cells[1]][:, cells[0]])
