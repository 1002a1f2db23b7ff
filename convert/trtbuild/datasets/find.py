"""Tells which form a data set has, from the path that the user gave and the model's task."""

from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.media import PICTURES, is_recording
from ..board.base.text import some
from . import folders, ultralytics
from .dataset import Dataset
from .label_format import LabelFormat
from .picture_files import folders_in

_SPLITS = ("val", "valid", "validation", "val2017", "test")
_YAML = (".yaml", ".yml")


def find_data(place: Path, labels: LabelFormat) -> Dataset:
    if not place.exists():
        raise UsageError(f"{place} does not exist", fix=labels.advice)
    suffix = place.suffix.lower()
    if place.is_dir():
        return _in_folder(place, labels)
    if suffix in _YAML:
        return ultralytics.read(place, labels)
    if found := labels.in_file(place):
        return found
    if suffix == ".txt":
        return labels.beside_pictures(place, ultralytics.listed_in(place, place.parent), (), {})
    raise UsageError(f"{place} is no labelled data for a model whose task is '{labels.task}'", fix=labels.advice)


def holds_only_samples(place: Path) -> bool:
    """Whether it is a recording, or a flat folder with nothing in it that could be a label."""
    if place.is_dir() and folders_in(place):
        return False
    files = files_in(place) if place.is_dir() else [place]
    others = [path for path in files if not is_recording(path)]
    return place.exists() and all(path.suffix.lower() in (*PICTURES, ".npy", ".npz") for path in others)


def _in_folder(folder: Path, labels: LabelFormat) -> Dataset:
    described = [path for path in files_in(folder) if path.suffix.lower() in _YAML and ultralytics.describes_data(path)]
    if described:
        return ultralytics.read(only_one(described, ("data", "dataset")), labels)
    if found := labels.in_folder(folder):
        return found
    if (split := _split(folder)) and labels.is_split(split):
        return _in_folder(split, labels)
    if found := labels.in_whole_folders(folder, [folder]):
        return found
    pictures = _folder_of_pictures(folder)
    return labels.beside_pictures(folder, folders.pictures_of(pictures), [pictures], {})


def _folder_of_pictures(folder: Path) -> Path:
    if "labels" in folder.parts[-2:] and (pictures := Path(*_swapped(folder.parts))).is_dir():
        return pictures
    images = next((path for path in folders_in(folder) if path.name.lower() in folders.PICTURE_FOLDERS), folder)
    return _split(images) or images


def _swapped(parts: tuple[str, ...]) -> list[str]:
    """From `labels/val` to `images/val`."""
    return [*parts[:-2], *("images" if part == "labels" else part for part in parts[-2:])]


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and not path.name.startswith("."))


def _split(folder: Path) -> Path | None:
    """A model is never scored on `train` because that happens to lie beside the right pictures."""
    inner = {path.name.lower(): path for path in folders_in(folder)}
    return next((inner[name] for name in _SPLITS if name in inner), None)


def only_one(files: list[Path], usual: tuple[str, ...]) -> Path:
    for chosen in (files, *([path for path in files if path.stem.lower().startswith(start)] for start in usual)):
        if len(chosen) == 1:
            return chosen[0]
    raise UsageError(f"there are several data sets: {some(files)}", fix="name the file to score on")
