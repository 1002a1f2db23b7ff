"""A labelled data set, whatever its form on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..board.base.errors import UsageError


class Item(NamedTuple):
    file: Path  # the sample's first: a picture, an .npy or .npz, or any other that `Feeder` reads
    truth: Any  # as the task has it. A path, or a dict of paths, counts by content in the data's digest.
    size: tuple[int, int] | None = None  # that the labels were made for
    slices: tuple[str, ...] = ()  # the named parts of the data that it is in, such as "weather: rainy"
    partners: tuple[Path, ...] = ()  # its other files, where the data pairs them itself
    label_file: Path | None = None  # that `truth` was read from, which then counts in the data's digest
    region: tuple[float, ...] | None = None  # where the sample is a part of the picture, which the task cuts out

    def require_size(self, size: tuple[int, int]) -> None:
        if self.size not in (None, size):
            sizes = [("labels", "{}x{}".format(*self.size or ())), ("picture", "{}x{}, upright".format(*size))]
            raise UsageError(f"{self.file} is not the size that it was labelled at", sizes, "give the original")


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
    has_own_numbers: bool = True  # else it has only names, and their order says nothing of a model's classes
    class_map: dict[str, str | None] = field(default_factory=dict)  # the recipe's `accuracy.classes`
    labels_digest: str = ""  # of the truths, where they are neither numbers nor files
    gallery: list[Item] = field(default_factory=list)  # that each item is looked for in; whole, however few items count
