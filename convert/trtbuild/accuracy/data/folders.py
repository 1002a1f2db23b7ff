"""Labels that lie in folders: a text file or a mask for each picture, or a folder for each class."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.media import VIDEOS
from ...board.base.text import read_text, some
from .dataset import Dataset, Item, Wanted
from .orphans import orphan_labels, orphan_masks, refuse_orphans
from .picture_files import data_files, folders_in, pictures_in

PICTURE_FOLDERS = ("images", "image", "imgs", "img", "img_dir", "jpegimages", "leftimg8bit")

_LABEL_FOLDERS = ("labels", "Labels", "label", "annotations")
_MASK_FOLDERS = ("masks", "Masks", "mask", *_LABEL_FOLDERS, "Annotations", "ann_dir", "SegmentationClass", "gtFine")
_MASK_ENDINGS = (".png", ".PNG", "_mask.png", "_label.png", "_gtFine_labelTrainIds.png", "_gtFine_labelIds.png")
_TEXT_ENDINGS = (".txt", ".TXT")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def pictures_of(folder: Path) -> list[Path]:
    """Without the masks that Roboflow puts beside them."""
    if pictures := [path for path in pictures_in(folder) if not path.name.endswith("_mask.png")]:
        return pictures
    raise UsageError(f"{folder} holds no pictures", fix="give the folder of the labelled JPEG or PNG files")


def by_class(place: Path, roots: Sequence[Path]) -> Dataset:
    pictures: dict[str, list[Path]] = {}
    files = [path for root in roots for path in data_files(root) if path.parent != root]
    if videos := [path for path in files if path.suffix.lower() in VIDEOS]:
        fix = "save their frames as pictures, or move them away"
        raise UsageError(f"{place} has videos, and only pictures are scored", [("videos", some(videos, 3))], fix)
    for folder in (folder for root in roots for folder in folders_in(root)):
        pictures.setdefault(folder.name, []).extend(pictures_in(folder))
    names = dict(enumerate(sorted(pictures)))
    items = [Item(picture, number) for number, name in names.items() for picture in pictures[name]]
    if not items:
        raise UsageError(f"no labels found in {place}", fix="put the pictures of each class in a folder of its name")
    return Dataset(place, items, names)


def in_folder(place: Path, folder: Path, wanted: Wanted) -> Dataset:
    return beside_pictures(place, pictures_of(folder), wanted, [folder])


def beside_pictures(
    place: Path, pictures: Sequence[Path], wanted: Wanted, whole: Sequence[Path] = (), masks: str | None = None
) -> Dataset:
    """`whole` are the folders that were taken whole, so that each of their labels must have a picture.

    `masks` names the masks' folder, in place of the usual names.
    """
    if wanted.task == "semantic":
        return _with_masks(place, pictures, whole, wanted.outputs, (masks,) if masks else _MASK_FOLDERS)
    files = _truths(pictures, _LABEL_FOLDERS, _TEXT_ENDINGS, _TEXT_ENDINGS)
    if not files:
        raise _no_labels(place, pictures, "labels/a.txt")
    used = {path.absolute() for path in files.values()}
    homes = _label_homes(whole, _LABEL_FOLDERS, used)
    orphans = (path for home in homes for path in orphan_labels(home, used, home in whole))
    refuse_orphans(place, orphans, "label files", "labels/a.txt")
    bare = len(pictures) - len(files)
    warnings = [f"{bare:,} of {len(pictures):,} pictures have no label file, and count as showing nothing"]
    items = [Item(picture, files.get(picture, [])) for picture in pictures]
    names = _names_near(place, next(iter(files.values())))
    return Dataset(place, items, names, warnings=warnings * (bare > len(files)))


def _with_masks(
    place: Path, pictures: Sequence[Path], whole: Sequence[Path], outputs: Sequence[str], homes: Sequence[str]
) -> Dataset:
    """The masks of the output `lanes` are in `lanes/` or `masks/lanes/`."""
    folders = {name: [name, *(f"{home}/{name}" for home in homes)] for name in outputs}
    found = {name: masks for name in outputs if (masks := _truths(pictures, folders[name], _MASK_ENDINGS))}
    found = found or {"": _truths(pictures, homes, _MASK_ENDINGS, ("_mask.png",))}
    labelled = dict.fromkeys(picture for picture in pictures if any(picture in masks for masks in found.values()))
    if not labelled:
        raise _no_labels(place, pictures, "masks/a.png, with a class number in each pixel")
    for name, masks in found.items():
        if lacking := [picture for picture in labelled if picture not in masks]:
            message = f"{place} has pictures with a mask for another output, and none for '{name}'"
            raise UsageError(message, [("pictures", some(lacking, 3))], "add one, with 255 where nothing is labelled")
        used = {path.absolute() for path in masks.values()}
        searched = _label_homes(whole, folders.get(name, homes), used)
        orphans = (path for home in searched for path in orphan_masks(home, used, home in whole))
        refuse_orphans(place, orphans, "masks", "masks/a.png")
    bare = [picture.name for picture in pictures if picture not in labelled]
    warnings = [f"these pictures have no mask, and are not scored: {some(bare, 3)}"] * bool(bare)
    items = [Item(picture, {name: masks[picture] for name, masks in found.items()}) for picture in labelled]
    first = next(iter(found.values()))[items[0].picture]
    return Dataset(place, items, _names_near(place, first), warnings=warnings)


def _label_homes(whole: Sequence[Path], names: Sequence[str], used: set[Path]) -> Iterator[Path]:
    """The folders that the labels of these folders' pictures come from. Others may hold labels of another kind."""
    in_use = {above for folder in {path.parent for path in used} for above in (folder, *folder.parents)}
    for folder in whole:
        inner = [path for path in folder.rglob("*/") if path.name.lower() in PICTURE_FOLDERS]
        homes = [*(home for each in (folder, *inner) for home in _homes(each, names)), folder]
        yield from [home for home in homes if home.absolute() in in_use] or homes


def _no_labels(place: Path, pictures: Sequence[Path], example: str) -> UsageError:
    details = [("pictures", f"{len(pictures):,}, such as {pictures[0]}")]
    return UsageError(f"no labels found in {place}", details, f"the labels of images/a.jpg belong in {example}")


def _truths(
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


def _names_near(place: Path, truth: Path) -> dict[int, str]:
    for folder in (truth.parent, truth.parent.parent, place if place.is_dir() else place.parent):
        for path in filter(Path.is_file, (folder / name for name in _NAME_FILES)):
            lines = map(str.strip, read_text(str(path), "a list of classes").split("\n"))
            return dict(enumerate(filter(None, lines)))
    return {}
