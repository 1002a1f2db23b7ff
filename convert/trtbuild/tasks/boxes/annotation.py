"""A labelled object."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...board.base.errors import UsageError
from ...datasets.dataset import Dataset, Item

EVERY_CLASS = -1  # the category of a region where nothing was labelled


class Annotation(NamedTuple):
    """One object, in the picture's pixels."""

    category: int  # the data's own number
    box: Sequence[float]  # left, top, width, height
    area: float
    outline: Any = None  # polygons, or COCO's run lengths
    keypoints: Sequence[float] | None = None  # x, y and visibility of each
    is_crowd: bool = False  # any number of detections inside it are neither right nor wrong
    is_difficult: bool = False  # one detection that matches it is neither right nor wrong


class NamedBox(NamedTuple):
    """An object in a format that gives each its class's name, and has no list of classes."""

    name: str | None  # None for a region where nothing was labelled
    corners: Sequence[float]  # left, top, right, bottom
    is_crowd: bool = False
    is_difficult: bool = False


def with_numbered_classes(place: Path, items: Sequence[Item]) -> Dataset:
    """Turns each item's truth from a list of `NamedBox` into one of `Annotation`."""
    names = sorted({box.name for item in items for box in item.truth if box.name is not None})
    if not names:
        raise UsageError(f"no labels found in {place}", fix="give pictures with labelled objects")
    numbers = {name: number for number, name in enumerate(names)}

    def annotation(named: NamedBox) -> Annotation:
        left, top, right, bottom = named.corners
        box = (left, top, right - left, bottom - top)
        category = EVERY_CLASS if named.name is None else numbers[named.name]
        return Annotation(category, box, box[2] * box[3], is_crowd=named.is_crowd, is_difficult=named.is_difficult)

    numbered = [item._replace(truth=list(map(annotation, item.truth))) for item in items]
    return Dataset(place, numbered, dict(enumerate(names)), has_own_numbers=False)
