"""Finds the label file of each picture, in the folders where people keep them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.text import read_text
from .picture_files import pictures_in

PICTURE_FOLDERS = ("images", "image", "imgs", "img", "img_dir", "jpegimages", "leftimg8bit")

LABEL_FOLDERS = ("labels", "Labels", "label", "annotations")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def pictures_of(folder: Path) -> list[Path]:
    """Without the masks that Roboflow puts beside them."""
    if pictures := [path for path in pictures_in(folder) if not path.name.endswith("_mask.png")]:
        return pictures
    raise UsageError(f"{folder} holds no pictures", fix="give the folder of the labelled JPEG or PNG files")


def label_homes(whole: Sequence[Path], names: Sequence[str], used: set[Path]) -> Iterator[Path]:
    """The folders that the labels of these folders' pictures come from. Others may hold labels of another kind."""
    in_use = {above for folder in {path.parent for path in used} for above in (folder, *folder.parents)}
    for folder in whole:
        inner = [path for path in folder.rglob("*/") if path.name.lower() in PICTURE_FOLDERS]
        homes = [*(home for each in (folder, *inner) for home in _homes(each, names)), folder]
        yield from [home for home in homes if home.absolute() in in_use] or homes


def no_labels(place: Path, pictures: Sequence[Path], example: str) -> UsageError:
    details = [("pictures", f"{len(pictures):,}, such as {pictures[0]}")]
    return UsageError(f"no labels found in {place}", details, f"the labels of images/a.jpg belong in {example}")


def truth_files(
    pictures: Sequence[Path], folders: Sequence[str], endings: Sequence[str], beside: Sequence[str] = ()
) -> dict[Path, Path]:
    """The file of each picture that has one. `beside` are the endings that it may have in the picture's own folder."""
    places = {
        parent: [*((home, end) for home in _homes(parent, folders) for end in endings), *((parent, x) for x in beside)]
        for parent in {picture.parent for picture in pictures}
    }
    found = {}
    for picture in pictures:
        stems = dict.fromkeys((picture.stem, picture.stem.removesuffix("_leftImg8bit")))
        paths = (home / (stem + ending) for home, ending in places[picture.parent] for stem in stems)
        if path := next(filter(os.path.lexists, paths), None):
            if not path.is_file():
                raise UsageError(f"the labels of {picture} are missing: {path} leads to no file", fix="restore it")
            found[picture] = path
    return found


def _homes(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Where the labels of a folder's pictures may be. As in Ultralytics, the last `images` in its path is swapped."""
    parts = folder.absolute().parts
    for at in reversed(range(len(parts))):
        if parts[at].lower() in PICTURE_FOLDERS:
            yield from filter(Path.is_dir, (Path(*parts[:at], name, *parts[at + 1 :]) for name in names))
            break


def names_near(place: Path, truth: Path) -> dict[int, str]:
    for folder in (truth.parent, truth.parent.parent, place if place.is_dir() else place.parent):
        for path in filter(Path.is_file, (folder / name for name in _NAME_FILES)):
            lines = map(str.strip, read_text(str(path), "a list of classes").split("\n"))
            return dict(enumerate(filter(None, lines)))
    return {}
