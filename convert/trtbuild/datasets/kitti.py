"""KITTI's label files: a line for each object, with its box in the picture and its box in space."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from ..board.base.errors import UsageError
from ..board.base.text import read_text

_NUMBERS = 14  # after the class. Some tools add a score.
_OBJECT_LINE = re.compile(rb"\s*[^\d\s#.+-].*?([\s,;]+-?[\d.]+){7}")
_FIX = "write `class truncated occluded alpha left top right bottom height width length x y z rotation`"


class KittiObject(NamedTuple):
    name: str  # of its class
    truncated: float  # the share of it that lies outside the picture
    occluded: int  # 0: fully visible, 1: partly, 2: largely hidden, 3: unknown
    alpha: float  # the angle that it is seen from
    box: tuple[float, float, float, float]  # left, top, right and bottom, in pixels
    dimensions: tuple[float, float, float]  # height, width and length, in metres
    location: tuple[float, float, float]  # of the middle of its underside, in the rectified camera's frame
    rotation_y: float

    @property
    def is_dont_care(self) -> bool:
        """It is a region of the picture whose objects were not labelled, and has no box in space."""
        return self.name.casefold() == "dontcare"


def holds_objects(path: Path) -> bool:
    """By its start: a line has a word and then many numbers, where YOLO's labels have numbers alone."""
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    return any(map(_OBJECT_LINE.match, start.splitlines()))


def read_objects(path: Path) -> list[KittiObject]:
    found = []
    for number, line in enumerate(read_text(str(path), "a KITTI label file", 64 << 20).split("\n"), 1):
        if text := line.partition("#")[0].strip():
            try:
                found.append(parse_line(text))
            except ValueError as error:
                raise UsageError(f"{path}:{number}: {error}", [("line", text[:120])], _FIX) from error
    return found


def parse_line(line: str) -> KittiObject:
    """Raises ValueError. A class may have several words, as labelling tools write `traffic light`."""
    words = line.split()
    first = next((at for at, word in enumerate(words) if at and _is_number(word)), len(words))
    if len(words) - first not in (_NUMBERS, _NUMBERS + 1):
        raise ValueError(f"{len(words) - first} values follow the class, and KITTI has {_NUMBERS}")
    if wrong := [word for word in words[first:] if not _is_number(word)]:
        raise ValueError(f"'{wrong[0]}' is not a number")
    values = [float(word) for word in words[first : first + _NUMBERS]]
    truncated, occluded, alpha, left, top, right, bottom, height, width, length, x, y, z, rotation = values
    if right < left or bottom < top:
        raise ValueError("the box has a negative size")
    name = " ".join(words[:first]).strip('"')
    box = (left, top, right, bottom)
    return KittiObject(name, truncated, int(occluded), alpha, box, (height, width, length), (x, y, z), rotation)


def _is_number(word: str) -> bool:
    try:
        return math.isfinite(float(word))
    except ValueError:
        return False
