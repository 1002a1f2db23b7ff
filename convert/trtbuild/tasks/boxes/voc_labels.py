"""Pascal VOC's XML, as the data set itself, LabelImg, CVAT and Roboflow write it: a file for each picture."""

import math
from pathlib import Path
from xml.etree import ElementTree

from ...board.base.errors import UsageError
from ...board.base.text import read_text
from ...datasets.dataset import Item
from .annotation import NamedBox

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}
_FIX = "give each <object> a <name>, and a <bndbox> with <xmin>, <ymin>, <xmax> and <ymax> in pixels"


def read_item(picture: Path, path: Path) -> Item:
    """The file's own <filename> is not used, as it stays the same when files are renamed."""
    try:
        root = ElementTree.fromstring(read_text(str(path), "a Pascal VOC file", 64 << 20).lstrip())
        if root.tag.rpartition("}")[2] != "annotation":
            raise ValueError(f"it holds <{root.tag}>, and not <annotation>")
        boxes = [_box(element, number) for number, element in enumerate(root.iterfind(".//{*}object"), 1)]
        return Item(picture, boxes, _size(root), label_file=path)
    except (ElementTree.ParseError, ValueError) as error:
        raise UsageError(f"{path} is not a Pascal VOC file", [("cause", str(error))], _FIX) from error


def _box(element: ElementTree.Element, number: int) -> NamedBox:
    """The boxes of its <part>s, such as a person's head, are no objects."""
    name = _text(element, "name")
    if not name:
        raise ValueError(f"object {number} has no <name>")
    which = f"object {number} ({name})"
    left, top, right, bottom = (_number(element, which, "bndbox", corner) for corner in _CORNERS)
    if right < left or bottom < top:
        raise ValueError(f"the box of {which} has a negative size")
    difficult = _text(element, "difficult")
    if difficult.lower() not in _FLAGS:
        raise ValueError(f"<difficult> of {which} is '{difficult}', and not 0 or 1")
    return NamedBox(name, (left, top, right, bottom), is_difficult=_FLAGS[difficult.lower()])


def _size(root: ElementTree.Element) -> tuple[int, int] | None:
    """Tools that do not know it write 0, or nothing."""
    sides = ("width", "height")
    if not all(_text(root, "size", side) for side in sides):
        return None
    width, height = (round(_number(root, "the picture", "size", side)) for side in sides)
    return (width, height) if width > 0 and height > 0 else None


def _text(element: ElementTree.Element, *tags: str) -> str:
    return (element.findtext("/".join("{*}" + tag for tag in tags)) or "").strip()


def _number(element: ElementTree.Element, owner: str, *tags: str) -> float:
    text = _text(element, *tags)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"<{tags[-1]}> of {owner} is " + (f"'{text}', which is not a number" if text else "missing"))
    return value
