"""BDD100K's JSON: one file that lists all frames, as Scalabel writes too, or a file for each picture."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from ...board.base.errors import UsageError
from ...board.base.text import read_text, some
from ...datasets.dataset import Dataset, Item
from ...datasets.listed_pictures import locate_pictures
from .annotation import NamedBox, with_numbered_classes

_Parsed = TypeVar("_Parsed")

_LARGEST = 2 << 30
_SLICES = {"weather": "weather", "timeofday": "time of day"}
_ROAD = re.compile(r"(lane|drivable area|area)(/.*)?")  # classes that are lines or areas, and have no box
# BDD100K's own scoring takes these for regions where a detection of that class does not count.
_CROWDS_OF = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}
_FIX = "give BDD100K's detection labels: frames with a `name`, and `labels` that have a `category` and a `box2d`"


class _Box(BaseModel):
    x1: FiniteFloat
    y1: FiniteFloat
    x2: FiniteFloat
    y2: FiniteFloat


class _Flags(BaseModel):
    crowd: bool | None = None
    ignored: bool | None = None


class _Label(BaseModel, coerce_numbers_to_str=True):
    category: str
    box2d: _Box | None = None
    attributes: _Flags | None = None


class _Size(BaseModel):
    width: int
    height: int


class _Frame(BaseModel):
    name: str
    video: str | None = Field(None, alias="videoName")
    size: _Size | None = None
    attributes: dict[str, Any] | None = None
    labels: list[_Label] | None = None


class _Moment(BaseModel):
    objects: list[_Label]


class _PictureFile(BaseModel):
    attributes: dict[str, Any] | None = None
    frames: list[_Moment] = Field(min_length=1, max_length=1)


_FRAME = TypeAdapter(_Frame)
_PICTURE_FILE = TypeAdapter(_PictureFile)


def lists_frames(path: Path) -> bool:
    """By its start, as the file may be hundreds of MB."""
    start = _start(path)
    is_other = b'"objects"' in start or b'"file_name"' in start or b'"image_id"' in start
    return not is_other and any(key in start for key in (b'"box2d"', b'"poly2d"', b'"timeofday"'))


def is_of_one_picture(path: Path) -> bool:
    start = _start(path)
    return b'"frames"' in start and b'"objects"' in start


def read(path: Path) -> Dataset:
    content = _load(path)
    listed = content.get("frames") if isinstance(content, dict) else content
    if not isinstance(listed, list) or not listed:
        raise _not_bdd(path, "it has no list of frames")
    names: list[Path] = []
    unplaced: list[Item] = []
    for number, entry in enumerate(listed, 1):
        frame = _parse(_FRAME, entry, path, f"frame {number}: ")
        name = Path(frame.video or "", frame.name.replace("\\", "/"))
        size = (frame.size.width, frame.size.height) if frame.size else None
        names.append(name)
        unplaced.append(Item(name, _boxes(frame.labels or [], path, name), size, _slices(frame.attributes)))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise _not_bdd(path, f"it lists {some(repeated, 3)} more than once")
    pictures = locate_pictures(path, names, _picture_folders(path))
    items = [item._replace(file=picture) for item, picture in zip(unplaced, pictures, strict=True)]
    return replace(with_numbered_classes(path, items), annotations=path)


def read_item(picture: Path, path: Path) -> Item:
    content = _parse(_PICTURE_FILE, _load(path), path)
    boxes = _boxes(content.frames[0].objects, path, picture)
    return Item(picture, boxes, slices=_slices(content.attributes), label_file=path)


def _start(path: Path) -> bytes:
    if path.suffix.lower() != ".json":
        return b""
    with path.open("rb") as file:
        return file.read(1 << 18).replace(b"\0", b"")


def _load(path: Path) -> Any:
    try:
        return json.loads(read_text(str(path), "BDD100K's labels", _LARGEST))
    except (ValueError, RecursionError) as error:
        raise _not_bdd(path, str(error)) from error


def _parse(form: TypeAdapter[_Parsed], content: Any, path: Path, where: str = "") -> _Parsed:
    try:
        return form.validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise _not_bdd(path, f"{where}{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def _boxes(labels: list[_Label], path: Path, picture: Path) -> list[NamedBox]:
    found = []
    for label in labels:
        box = label.box2d
        name = label.category.strip()
        if box is None and _ROAD.fullmatch(name):
            continue
        if box is None:
            raise _not_bdd(path, f"a '{name}' in {picture.name} has no `box2d`")
        if box.x2 < box.x1 or box.y2 < box.y1:
            raise _not_bdd(path, f"the box of a '{name}' in {picture.name} has a negative size")
        flags = label.attributes or _Flags()
        is_crowd = bool(flags.crowd or flags.ignored or name in _CROWDS_OF)
        found.append(NamedBox(_CROWDS_OF.get(name, name), (box.x1, box.y1, box.x2, box.y2), is_crowd))
    return found


def _slices(attributes: dict[str, Any] | None) -> tuple[str, ...]:
    values = {title: str((attributes or {}).get(key) or "").strip().lower() for key, title in _SLICES.items()}
    return tuple(f"{title}: {value}" for title, value in values.items() if value not in ("", "undefined"))


def _picture_folders(path: Path) -> list[Path]:
    """The pictures of `labels/det_20/det_val.json` are in `images/100k/val`."""
    split = path.stem.rpartition("_")[2]
    inner = (f"images/100k/{split}", f"images/10k/{split}", f"100k/{split}")
    return [home / folder for home in path.absolute().parents[:3] for folder in inner]


def _not_bdd(path: Path, cause: str) -> UsageError:
    return UsageError(f"{path} is not a BDD100K label file", [("cause", cause)], _FIX)
