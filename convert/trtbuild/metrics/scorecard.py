"""All that is kept of one model on one data set: figures for each sample, with no picture and no file's name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .figure import Figure, Subset
from .measure import Array, Measure, renumbered

# A result that reaches the recipe's score, for a report to draw. Its corners are shares of the picture's sides.
BOXES = np.dtype([("sample", "u4"), ("category", "u4"), ("score", "f2"), ("corners", "f2", 4)])


class ClassName(NamedTuple):
    shown: str
    key: str  # what the data calls it, so that models which number or spell it differently line up


@dataclass(frozen=True)
class Scorecard:
    keys: list[str]  # a digest of each sample and its labels
    figures: list[Figure]  # the one that the model is judged by comes first
    classes: dict[int, ClassName] = field(default_factory=dict)  # empty where the metric has none
    subsets: list[Subset] = field(default_factory=list)
    slices: dict[str, list[int]] = field(default_factory=dict)  # the numbers of each one's samples
    boxes: Array = field(default_factory=lambda: np.zeros(0, BOXES))

    @property
    def samples(self) -> int:
        return len(self.keys)

    def mask_of(self, name: str) -> Array:
        return np.isin(np.arange(self.samples), self.slices[name])

    def of_samples(self, chosen: Sequence[int]) -> "Scorecard":
        """Of these alone, numbered in this order."""
        numbers = np.full(self.samples, -1)
        numbers[list(chosen)] = np.arange(len(chosen))
        slices = {name: [n for n in numbers[own].tolist() if n >= 0] for name, own in self.slices.items()}
        return replace(
            self.with_measures(lambda measure: measure.renumbered("sample", numbers)),
            keys=[self.keys[number] for number in chosen],
            slices={name: own for name, own in slices.items() if own},
            boxes=renumbered(self.boxes, "sample", numbers),
        )

    def with_measures(self, change: Callable[[Measure], Measure]) -> "Scorecard":
        return replace(
            self,
            figures=[each._replace(measure=change(each.measure)) for each in self.figures],
            subsets=[each._replace(measure=change(each.measure)) for each in self.subsets],
        )
