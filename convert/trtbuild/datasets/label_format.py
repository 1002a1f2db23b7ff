"""How a task's labels lie on disk. `find.find_data` asks it at each step."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .dataset import Dataset


class LabelFormat:
    def __init__(self, task: str, advice: str) -> None:
        self.task = task
        self.advice = advice  # what to give in place of a path that is of no use

    def in_file(self, path: Path) -> Dataset | None:
        """If this is a file of annotations."""
        return None

    def in_folder(self, folder: Path) -> Dataset | None:
        """If the folder holds a file of annotations, or a layout of the task's own."""
        return None

    def is_split(self, folder: Path) -> bool:
        """Whether a folder with a name such as `val` is that part of the data."""
        return True

    def in_whole_folders(self, place: Path, folders: Sequence[Path]) -> Dataset | None:
        """If it is the folders themselves that label their pictures."""
        return None

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        """From a label file for each picture. `keys` are those of the data's YAML file, if it has one.

        `whole` are the folders that were taken whole, so that each of their labels must have a picture.
        """
        raise NotImplementedError
