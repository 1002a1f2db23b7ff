"""Tells which form a data set has, from the path that the user gave and the model's task."""

from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.text import some
from . import coco, folders, ultralytics
from .dataset import Dataset, Wanted
from .picture_files import folders_in

_SPLITS = ("val", "valid", "validation", "val2017", "test")
_YAML = (".yaml", ".yml")
_FORMS = "give Ultralytics' data.yaml, a COCO JSON file, or a folder with labels, masks or a folder for each class"


def find_data(place: Path, wanted: Wanted) -> Dataset:
    task = wanted.task
    if not place.exists():
        raise UsageError(f"{place} does not exist", fix=_FORMS)
    suffix = place.suffix.lower()
    if place.is_dir():
        return _in_folder(place, wanted)
    if suffix in _YAML:
        return ultralytics.read(place, wanted)
    if suffix == ".json" and task not in ("classify", "semantic"):
        return coco.read(place, task)
    if suffix == ".txt" and task != "classify":
        return folders.beside_pictures(place, ultralytics.listed_in(place, place.parent), wanted)
    fix = {
        "classify": "give a folder with a folder for each class",
        "semantic": "give a folder with images/ and masks/",
    }
    raise UsageError(f"{place} is no labelled data for a model whose task is '{task}'", fix=fix.get(task, _FORMS))


def _in_folder(folder: Path, wanted: Wanted) -> Dataset:
    task = wanted.task
    described = [path for path in _files(folder) if path.suffix.lower() in _YAML and ultralytics.describes_data(path)]
    if described:
        return ultralytics.read(_only(described, ("data", "dataset")), wanted)
    if task not in ("classify", "semantic"):
        files = [path for at in (folder, folder / "annotations") for path in _files(at) if coco.is_coco(path)]
        if files:
            kind = "person_keypoints" if task == "pose" else "instances"
            return coco.read(_only(files, (kind + "_val", kind + "_test", "val", "test")), task)
    if (split := _split(folder)) and (task != "classify" or folders_in(split)):  # else it is a class named "test"
        return _in_folder(split, wanted)
    if task == "classify":
        return folders.by_class(folder, [folder])
    if "labels" in folder.parts[-2:] and (pictures := Path(*_swapped(folder.parts))).is_dir():
        return folders.in_folder(folder, pictures, wanted)
    images = next((path for path in folders_in(folder) if path.name.lower() in folders.PICTURE_FOLDERS), folder)
    return folders.in_folder(folder, _split(images) or images, wanted)


def _swapped(parts: tuple[str, ...]) -> list[str]:
    """From `labels/val` to `images/val`."""
    return [*parts[:-2], *("images" if part == "labels" else part for part in parts[-2:])]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and not path.name.startswith("."))


def _split(folder: Path) -> Path | None:
    """A model is never scored on `train` because that happens to lie beside the right pictures."""
    inner = {path.name.lower(): path for path in folders_in(folder)}
    return next((inner[name] for name in _SPLITS if name in inner), None)


def _only(files: list[Path], usual: tuple[str, ...]) -> Path:
    for chosen in (files, *([path for path in files if path.stem.lower().startswith(start)] for start in usual)):
        if len(chosen) == 1:
            return chosen[0]
    raise UsageError(f"there are several data sets: {some(files)}", fix="name the file to score on")
