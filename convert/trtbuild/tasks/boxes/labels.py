"""A detector's labels: one JSON file of COCO or BDD100K, or a file for each picture in any of four formats."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.text import some
from ...datasets import benchmark_layouts, kitti
from ...datasets.dataset import Dataset, Item
from ...datasets.find import files_in, only_one
from ...datasets.folders import LABEL_FOLDERS, label_homes, names_near, no_labels, truth_files
from ...datasets.label_format import LabelFormat
from ...datasets.orphans import refuse_orphans
from ...datasets.picture_files import data_files
from . import bdd_labels, coco_labels, kitti_labels, voc_labels
from .annotation import with_numbered_classes

_ADVICE = (
    "give Ultralytics' data.yaml, a JSON file of COCO or BDD100K, a folder of KITTI or Pascal VOC, "
    "or one with images/ and labels/"
)
_FOLDERS = (*LABEL_FOLDERS, "Annotations")
_BDD_FOLDERS = (".", "det_20", "labels", "labels/det_20")
_YOLO_LINE = re.compile(rb"\d[\d.]*([\s,]+[-+.\deE]+){4}")
# Of the formats that name each object's class, by the suffix of their files
_READERS: dict[str, Callable[[Path, Path], Item]] = {
    ".txt": kitti_labels.read_item,
    ".xml": voc_labels.read_item,
    ".json": bdd_labels.read_item,
}


class ObjectLabels(LabelFormat):
    def __init__(self, task: str) -> None:
        super().__init__(task, _ADVICE)

    def in_file(self, path: Path) -> Dataset | None:
        if path.suffix.lower() == ".json":
            return bdd_labels.read(path) if bdd_labels.lists_frames(path) else coco_labels.read(path, self.task)
        return _in_benchmark_layout(path) if path.suffix.lower() == ".txt" else None

    def in_folder(self, folder: Path) -> Dataset | None:
        files = [path for at in (folder, folder / "annotations") for path in files_in(at) if coco_labels.is_coco(path)]
        if files:
            kind = "person_keypoints" if self.task == "pose" else "instances"
            return self.in_file(only_one(files, (kind + "_val", kind + "_test", "val", "test", "det_val")))
        files = [path for at in _BDD_FOLDERS for path in files_in(folder / at) if bdd_labels.lists_frames(path)]
        if files:
            return bdd_labels.read(only_one(files, ("det_val", "bdd100k_labels_images_val", "val")))
        return _in_benchmark_layout(folder)

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        suffix, files = _label_files(place, pictures)
        used = {path.absolute() for path in files.values()}
        homes = label_homes(whole, _FOLDERS, used)
        orphans = (path for home in homes for path in _orphans(home, suffix, used, home in whole))
        refuse_orphans(place, orphans, "label files", f"labels/a{suffix}")
        if suffix != ".txt" or any(map(kitti.holds_objects, files.values())):
            return _read_named(place, {picture: files.get(picture) for picture in pictures})
        bare = len(pictures) - len(files)
        items = [Item(picture, files.get(picture, [])) for picture in pictures]
        names = names_near(place, next(iter(files.values())))
        # YOLO's own tools write no file for a picture with no objects.
        return Dataset(place, items, names, warnings=[_without_labels(bare, len(pictures))] * (bare > len(files)))


def _in_benchmark_layout(place: Path) -> Dataset | None:
    files = benchmark_layouts.label_files(place)
    return _read_named(place, files) if files else None


def _read_named(place: Path, files: Mapping[Path, Path | None]) -> Dataset:
    items = [
        _READERS[path.suffix.lower()](picture, path) if path else Item(picture, []) for picture, path in files.items()
    ]
    bare = sum(path is None for path in files.values())
    return replace(with_numbered_classes(place, items), warnings=[_without_labels(bare, len(files))] * bool(bare))


def _without_labels(count: int, total: int) -> str:
    return f"{count:,} of {total:,} pictures have no label file, and count as showing nothing"


def _label_files(place: Path, pictures: Sequence[Path]) -> tuple[str, dict[Path, Path]]:
    """The suffix of the labels, and the file of each picture that has one."""
    suffix = ""
    files: dict[Path, Path] = {}
    for other in _READERS:
        endings = (other, other.upper())
        found = truth_files([picture for picture in pictures if picture not in files], _FOLDERS, endings, endings)
        if found and not files and (other == ".txt" or any(map(_holds_labels, found.values()))):
            suffix = other
            files = found
        elif strays := [path for path in found.values() if _holds_labels(path)]:
            message = f"{place} has labels in {suffix} files, and some pictures have only {other} files"
            raise UsageError(message, [("files", some(strays, 3))], "save all labels in one format")
    if not files:
        raise no_labels(place, pictures, "labels/a.txt or labels/a.xml")
    return suffix, files


def _orphans(folder: Path, suffix: str, used: Collection[Path], is_shared: bool) -> list[Path]:
    """`is_shared` says that the folder is the pictures' own, where an empty file may be anything."""
    unused = (path for path in data_files(folder) if path.suffix.lower() == suffix and path.absolute() not in used)
    return [path for path in unused if _holds_labels(path) or not (is_shared or path.stat().st_size)]


def _holds_labels(path: Path) -> bool:
    """Unlike a list of classes, a list of pictures, a README or a camera's metadata."""
    if path.suffix.lower() == ".json":
        return bdd_labels.is_of_one_picture(path)
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"")
    if path.suffix.lower() == ".xml":
        return b"<object" in start
    lines = (line.lstrip(b"\xef\xbb\xbf\xfe\xff \t") for line in start.splitlines())
    return any(map(_YOLO_LINE.match, lines)) or kitti.holds_objects(path)
