"""What the shapes of a detector's outputs say, and the head that they make."""

import itertools
from typing import Any

from ...board.base.json_types import Json
from ..raw import Output, RawModel, described

_STRIDES = (4, 8, 16, 32, 64, 128)
_COARSEST_FIRST = 16


def strides_of(raw: RawModel, cells: int) -> list[int] | None:
    """Of two or more grids, each half as fine as the one before, that have this many cells together."""
    width, height = raw.size or (0, 0)
    for first, last in itertools.combinations(range(len(_STRIDES)), 2):
        strides = list(_STRIDES[first : last + 1])
        count = sum(-(-width // stride) * -(-height // stride) for stride in strides)
        if strides[0] <= _COARSEST_FIRST and cells == count:
            return strides
    return None


def prototypes_of(raw: RawModel) -> Output | None:
    """Of instance masks: a stack of maps, a quarter of the input's size or so."""
    sizes = [(raw.size[1] // stride, raw.size[0] // stride) for stride in (1, 2, 4, 8)] if raw.size else []
    return next((output for output in raw.floats(3) if output.shape[1:] in sizes and output.shape[0] > 3), None)


def boxes_head(layout: str, outputs: list[Output], classes: int | None, **more: Any) -> Json:
    """`layout` is a key of `board.tasks.boxes.layouts.LAYOUTS`."""
    usual = {"nms": "greedy", "each_class": False, "normalized": False}
    usual["sorts_rows"] = layout in ("picked", "lists")  # by score, so a rounding may swap two of them
    return described(outputs, classes, layout=layout, **(usual | more))
