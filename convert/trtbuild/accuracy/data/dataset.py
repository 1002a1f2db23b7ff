"""A labelled data set, whatever its form on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Annotation(NamedTuple):
    """One object, in the picture's pixels."""

    category: int  # the data's own number
    box: Sequence[float]  # left, top, width, height
    area: float
    outline: Any = None  # polygons, or COCO's run lengths
    keypoints: Sequence[float] | None = None  # x, y and visibility of each
    is_crowd: bool = False


class Wanted(NamedTuple):
    """What the model needs labels for."""

    task: str
    outputs: Sequence[str] = ()


class Item(NamedTuple):
    picture: Path
    # A label file; a class; objects; or masks by the name of their output, which is "" where their folder names none.
    truth: Path | int | list[Annotation] | dict[str, Path]
    size: tuple[int, int] | None = None  # that the labels were made for


@dataclass(frozen=True)
class Dataset:
    place: Path  # for messages
    items: list[Item]
    names: dict[int, str] = field(default_factory=dict)  # by the data's own number; empty if it names none
    count: int | None = None  # of classes, where it says so without naming them
    keypoints: tuple[int, ...] | None = None  # how many, and the values of each
    sigmas: list[float] | None = None
    mapping: dict[int, int] = field(default_factory=dict)  # of a mask's values to classes; -1 is ignored
    annotations: Path | None = None  # the file that all objects were read from
    warnings: list[str] = field(default_factory=list)
