"""A model as a family sees it: the shapes of its outputs, and what the recipe and the source say of them."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..store.cache import Json

_STRIDES = (4, 8, 16, 32, 64, 128)
_COARSEST_FIRST = 16


class Misfit(Exception):
    """The outputs are the family's, but cannot be decoded as things stand. The message has the fix."""


@dataclass(frozen=True)
class Output:
    name: str
    shape: tuple[int, ...]  # without the batch
    is_float: bool = True


@dataclass(frozen=True)
class Raw:
    outputs: list[Output]
    size: tuple[int, int] | None  # the picture's width and height
    channels_last: bool = False
    task: str = ""  # of the head that is tried
    said: Json = field(default_factory=dict)  # the recipe's options, over what the source states
    labels: int | None = None  # how many
    other_inputs: list[str] = field(default_factory=list)
    answer: Callable[[], Json] = dict  # the outputs for one plain input
    last_operators: Callable[[str], set[str]] = lambda _: set()  # between an output and the weights before it

    @property
    def classes(self) -> int | None:
        return self.said.get("classes") or self.labels

    def floats(self, rank: int) -> Iterator[Output]:
        """Those with this many axes beside the batch."""
        return (output for output in self.outputs if output.is_float and len(output.shape) == rank)

    def named(self, *names: str) -> Output | None:
        return next((output for name in names for output in self.outputs if output.name == name), None)

    def strides(self, cells: int) -> list[int] | None:
        """Of two or more grids, each half as fine as the one before, that have this many cells together."""
        width, height = self.size or (0, 0)
        for first, last in itertools.combinations(range(len(_STRIDES)), 2):
            strides = list(_STRIDES[first : last + 1])
            if strides[0] <= _COARSEST_FIRST and cells == sum(
                -(-width // stride) * -(-height // stride) for stride in strides
            ):
                return strides
        return None

    @property
    def prototypes(self) -> Output | None:
        """Of instance masks: a stack of maps, a quarter of the input's size or so."""
        sizes = [(self.size[1] // stride, self.size[0] // stride) for stride in (1, 2, 4, 8)] if self.size else []
        return next((output for output in self.floats(3) if output.shape[1:] in sizes and output.shape[0] > 3), None)


def boxes_head(layout: str, outputs: list[Output], classes: int | None, **more: Any) -> Json:
    """`layout` is a key of `board.results.layouts.LAYOUTS`."""
    usual = {"nms": "greedy", "each_class": False, "normalized": False}
    usual["sorts_rows"] = layout in ("picked", "lists")  # by score, so a rounding may swap two of them
    return described(outputs, classes, layout=layout, **(usual | more))


def described(outputs: list[Output], classes: int | None, **more: Any) -> Json:
    names, shapes = [output.name for output in outputs], [list(output.shape) for output in outputs]
    return {"classes": classes, "outputs": names, "shapes": shapes, **more}
