"""KITTI's label files, as a detector is scored on them."""

from pathlib import Path

from ...datasets.dataset import Item
from ...datasets.kitti import read_objects
from .annotation import NamedBox


def read_item(picture: Path, path: Path) -> Item:
    boxes = [
        NamedBox(None, each.box, is_crowd=True) if each.is_dont_care else NamedBox(each.name, each.box)
        for each in read_objects(path)
    ]
    return Item(picture, boxes, label_file=path)
