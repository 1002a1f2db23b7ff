"""A detector's labels: COCO's JSON, or a YOLO text file for each picture."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...datasets.dataset import Dataset, Item
from ...datasets.find import files_in, only_one
from ...datasets.folders import LABEL_FOLDERS, label_homes, names_near, no_labels, truth_files
from ...datasets.label_format import LabelFormat
from ...datasets.orphans import refuse_orphans
from ...datasets.picture_files import data_files
from . import coco_labels

_TEXT_ENDINGS = (".txt", ".TXT")
_LABEL_LINE = re.compile(rb"\d[\d.]*([\s,]+[-+.\deE]+){4}")


class ObjectLabels(LabelFormat):
    def __init__(self, task: str) -> None:
        super().__init__(task, "give Ultralytics' data.yaml, a COCO JSON file, or a folder with images/ and labels/")

    def in_file(self, path: Path) -> Dataset | None:
        return coco_labels.read(path, self.task) if path.suffix.lower() == ".json" else None

    def in_folder(self, folder: Path) -> Dataset | None:
        files = [path for at in (folder, folder / "annotations") for path in files_in(at) if coco_labels.is_coco(path)]
        if not files:
            return None
        kind = "person_keypoints" if self.task == "pose" else "instances"
        return coco_labels.read(only_one(files, (kind + "_val", kind + "_test", "val", "test")), self.task)

    def beside_pictures(
        self, place: Path, pictures: Sequence[Path], whole: Sequence[Path], keys: Mapping[str, Any]
    ) -> Dataset:
        files = truth_files(pictures, LABEL_FOLDERS, _TEXT_ENDINGS, _TEXT_ENDINGS)
        if not files:
            raise no_labels(place, pictures, "labels/a.txt")
        used = {path.absolute() for path in files.values()}
        homes = label_homes(whole, LABEL_FOLDERS, used)
        orphans = (path for home in homes for path in _orphans(home, used, home in whole))
        refuse_orphans(place, orphans, "label files", "labels/a.txt")
        bare = len(pictures) - len(files)
        warnings = [f"{bare:,} of {len(pictures):,} pictures have no label file, and count as showing nothing"]
        items = [Item(picture, files.get(picture, [])) for picture in pictures]
        names = names_near(place, next(iter(files.values())))
        return Dataset(place, items, names, warnings=warnings * (bare > len(files)))


def _orphans(folder: Path, used: Collection[Path], is_shared: bool) -> list[Path]:
    """`is_shared` says that the folder is the pictures' own, where an empty text file may be anything."""
    unused = (path for path in data_files(folder) if path.suffix.lower() == ".txt" and path.absolute() not in used)
    return [path for path in unused if _holds_labels(path) or not (is_shared or path.stat().st_size)]


def _holds_labels(path: Path) -> bool:
    """Unlike a list of classes, a list of pictures or a README."""
    with path.open("rb") as file:
        lines = file.read(4096).replace(b"\0", b"").splitlines()
    return any(_LABEL_LINE.match(line.lstrip(b"\xef\xbb\xbf\xfe\xff \t")) for line in lines)
