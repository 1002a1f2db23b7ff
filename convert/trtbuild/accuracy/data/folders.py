"""Labels that lie in folders: a text file or a mask for each picture, or a folder for each class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.text import read_text
from .dataset import Dataset, Item, folders_in, pictures_in, some

PICTURE_FOLDERS = ("images", "image", "imgs", "img", "img_dir", "jpegimages", "leftimg8bit")

_LABEL_FOLDERS = ("labels", "Labels", "label", "annotations")
_MASK_FOLDERS = ("masks", "Masks", "mask", *_LABEL_FOLDERS, "Annotations", "ann_dir", "SegmentationClass", "gtFine")
_MASK_ENDINGS = (".png", ".PNG", "_mask.png", "_label.png", "_gtFine_labelTrainIds.png", "_gtFine_labelIds.png")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def pictures_of(folder: Path) -> list[Path]:
    """Without the masks that Roboflow puts beside them."""
    if pictures := [path for path in pictures_in(folder) if not path.name.endswith("_mask.png")]:
        return pictures
    raise UsageError(f"{folder} holds no pictures", fix="give the folder of the labelled JPEG or PNG files")


def by_class(place: Path, roots: Sequence[Path]) -> Dataset:
    pictures: dict[str, list[Path]] = {}
    for folder in (folder for root in roots for folder in folders_in(root)):
        pictures.setdefault(folder.name, []).extend(pictures_in(folder))
    names = dict(enumerate(sorted(pictures)))
    items = [Item(picture, number) for number, name in names.items() for picture in pictures[name]]
    if not items:
        raise UsageError(f"no labels found in {place}", fix="put the pictures of each class in a folder of its name")
    return Dataset(place, items, names)


def beside_pictures(place: Path, pictures: Sequence[Path], task: str, masks: str | None = None) -> Dataset:
    """`masks` names their folder, in place of the usual names."""
    is_semantic = task == "semantic"
    names = ((masks,) if masks else _MASK_FOLDERS) if is_semantic else _LABEL_FOLDERS
    homes = {parent: list(_homes(parent, names)) for parent in {picture.parent for picture in pictures}}
    truths = {picture: _truth_of(picture, homes[picture.parent], is_semantic) for picture in pictures}
    bare = [picture.name for picture, truth in truths.items() if truth is None]
    if len(bare) == len(truths):
        example = "masks/a.png, with a class number in each pixel" if is_semantic else "labels/a.txt"
        raise UsageError(
            f"no labels found in {place}",
            [("pictures", f"{len(pictures):,}, such as {pictures[0]}")],
            f"the labels of images/a.jpg belong in {example}",
        )
    warnings = []
    if is_semantic and bare:
        warnings.append(f"these pictures have no mask, and are not scored: {some(bare, 3)}")
    elif len(bare) > len(truths) / 2:
        warnings.append(f"{len(bare):,} of {len(truths):,} pictures have no label file, and count as showing nothing")
    items = [Item(picture, truth or []) for picture, truth in truths.items() if truth or not is_semantic]
    first = next(truth for truth in truths.values() if truth)
    return replace(Dataset(place, items, warnings=warnings), names=_names_near(place, first))


def _homes(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Where the labels of a folder's pictures may be. As in Ultralytics, the last `images` in its path is swapped."""
    parts = folder.absolute().parts
    for at in reversed(range(len(parts))):
        if parts[at].lower() in PICTURE_FOLDERS:
            yield from filter(Path.is_dir, (Path(*parts[:at], name, *parts[at + 1 :]) for name in names))
            break
    yield folder


def _truth_of(picture: Path, homes: Sequence[Path], is_semantic: bool) -> Path | None:
    stem, endings = picture.stem, _MASK_ENDINGS if is_semantic else (".txt", ".TXT")
    stems = dict.fromkeys((stem, stem.removesuffix("_leftImg8bit")))
    for home in homes:
        beside = ("_mask.png",) if is_semantic and home == picture.parent else endings
        for path in (home / (name + ending) for name in stems for ending in beside):
            if path.is_file():
                return path
    return None


def _names_near(place: Path, truth: Path) -> dict[int, str]:
    for folder in (truth.parent, truth.parent.parent, place if place.is_dir() else place.parent):
        for path in filter(Path.is_file, (folder / name for name in _NAME_FILES)):
            lines = map(str.strip, read_text(str(path), "a list of classes", exact=True).split("\n"))
            return dict(enumerate(filter(None, lines)))
    return {}
