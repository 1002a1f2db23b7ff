"""The folders of KITTI and Pascal VOC: one of pictures, one of label files, and lists of the names in each split."""

from pathlib import Path
from typing import NamedTuple

from ..board.base.errors import UsageError
from ..board.base.text import read_text, some
from .folders import pictures_of
from .orphans import refuse_orphans
from .picture_files import data_files, folders_in, is_picture


class _Form(NamedTuple):
    pictures: str
    labels: str
    suffix: str  # of a label file


_FORMS = (_Form("image_2", "label_2", ".txt"), _Form("JPEGImages", "Annotations", ".xml"))
_ROOTS = (".", "training", "object/training", "VOC*", "VOCdevkit/VOC*")
_UNZIPPED = "data_object_{}/training/{}"  # KITTI's pictures and labels come in two archives
_SPLIT_LISTS = ("ImageSets/Main/{}.txt", "ImageSets/{}.txt", "../ImageSets/{}.txt")


class _Layout(NamedTuple):
    pictures: Path
    labels: Path
    suffix: str


def label_files(place: Path) -> dict[Path, Path | None] | None:
    """Each picture to score, with its label file. None if `place` is neither such a folder nor a split's list."""
    if place.is_file():
        layout = next(filter(None, map(_layout_in, place.absolute().parents[:3])), None)
        return _of_split(layout, place) if layout and _lists_names(place) else None
    if layout := _layout_in(place):
        lists = (layout.labels.parent / form.format(split) for split in ("val", "test") for form in _SPLIT_LISTS)
        split = next(filter(Path.is_file, lists), None)
        return _of_split(layout, split) if split else _of_all(layout, place)
    if place.absolute().name in ("image_2", "label_2", "Annotations"):
        layout = _layout_in(place.absolute().parent)
    return _of_all(layout, place) if layout else None


def _layout_in(folder: Path) -> _Layout | None:
    """A `labels` beside VOC's folders has been converted from them, and is read as any YOLO labels are."""
    roots = [root for pattern in _ROOTS for root in ([folder] if pattern == "." else sorted(folder.glob(pattern)))]
    found = []
    for root in (root for root in roots if root.is_dir() and not (root / "labels").is_dir()):
        inner = {path.name.lower(): path for path in folders_in(root)}
        for form in _FORMS:
            if form.pictures.lower() in inner and form.labels.lower() in inner:
                found.append(_Layout(inner[form.pictures.lower()], inner[form.labels.lower()], form.suffix))
    pictures, labels = (folder / _UNZIPPED.format(name, name) for name in ("image_2", "label_2"))
    if not found and pictures.is_dir() and labels.is_dir():
        found.append(_Layout(pictures, labels, ".txt"))
    found = [layout for layout in found if _labels_by_name(layout)]
    if len(found) > 1:
        several = some([layout.labels.parent for layout in found])
        raise UsageError(f"there are several data sets: {several}", fix="name the folder to score on")
    return found[0] if found else None


def _lists_names(file: Path) -> bool:
    """Unlike a list of pictures, it leaves out their suffixes."""
    names = _names_in(file)
    return bool(names) and not is_picture(Path(names[0]))


def _names_in(file: Path) -> list[str]:
    lines = map(str.strip, read_text(str(file), "a list of pictures", 256 << 20).split("\n"))
    names = (line.replace("\\", "/") for line in lines if line and not line.startswith("#"))
    return list(dict.fromkeys(names))


def _by_name(files: list[Path], folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in files:
        other = found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)
        if other != path:
            raise UsageError(f"{other} and {path} differ only in their suffix", fix="remove one of them")
    return found


def _labels_by_name(layout: _Layout) -> dict[str, Path]:
    files = [path for path in data_files(layout.labels) if path.suffix.lower() == layout.suffix]
    return _by_name(files, layout.labels)


def _of_all(layout: _Layout, place: Path) -> dict[Path, Path | None]:
    pictures = _by_name(pictures_of(layout.pictures), layout.pictures)
    labels = _labels_by_name(layout)
    orphans = (path for name, path in labels.items() if name not in pictures)
    refuse_orphans(place, orphans, "label files", f"{layout.labels.name}/a{layout.suffix}")
    return {picture: labels.get(name) for name, picture in pictures.items()}


def _of_split(layout: _Layout, split: Path) -> dict[Path, Path | None]:
    pictures = _by_name(pictures_of(layout.pictures), layout.pictures)
    labels = _labels_by_name(layout)
    names = _names_in(split)
    if not names:
        raise UsageError(f"{split} lists no pictures", fix="write the name of a picture on each line, or remove it")
    for what, known in (("picture", pictures), ("label file", labels)):
        if missing := [name for name in names if name not in known]:
            raise UsageError(
                f"{len(missing):,} of the {len(names):,} names in {split} have no {what}",
                [("names", some(missing, 3))],
                f"restore them, or take them out of that file; {layout.labels} stands for all labelled pictures",
            )
    return {pictures[name]: labels[name] for name in names}
