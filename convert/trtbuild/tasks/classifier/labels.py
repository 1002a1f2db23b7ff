"""A classifier's labels: a folder of pictures for each class."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...datasets.dataset import Dataset, Item
from ...datasets.label_format import LabelFormat
from ...datasets.picture_files import folders_in, pictures_in, refuse_videos


class ClassFolders(LabelFormat):
    def __init__(self) -> None:
        super().__init__("classify", "give a folder with a folder for each class")

    def is_split(self, folder: Path) -> bool:
        """Otherwise it is a class named "test"."""
        return bool(folders_in(folder))

    def in_whole_folders(self, place: Path, folders: Sequence[Path]) -> Dataset:
        return _by_class(place, folders)

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        raise UsageError(f"{place} is no labelled data for a classifier: it names a file", fix=self.advice)


def _by_class(place: Path, roots: Sequence[Path]) -> Dataset:
    pictures: dict[str, list[Path]] = {}
    folders = [folder for root in roots for folder in folders_in(root)]
    refuse_videos(place, folders)
    for folder in folders:
        pictures.setdefault(folder.name, []).extend(pictures_in(folder))
    names = dict(enumerate(sorted(pictures)))
    items = [Item(picture, number) for number, name in names.items() for picture in pictures[name]]
    if not items:
        raise UsageError(f"no labels found in {place}", fix="put the pictures of each class in a folder of its name")
    return Dataset(place, items, names)
