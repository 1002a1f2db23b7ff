"""YOLO's label files: a line for each object, with its class and then a box, a polygon or a box and keypoints."""

import math
from collections.abc import Sequence
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.text import read_text
from .annotation import Annotation

_FILLED = 0.53  # of its box by a person, which Ultralytics takes for the area that keypoints are judged by
_FARTHEST = 1.5  # a corner may lie outside the picture, but pixels are larger than this
_FIX = "write `class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`, each as a share of the picture, from 0 to 1"


def read_objects(path: Path, size: tuple[int, int], keypoints: Sequence[int] | None) -> list[Annotation]:
    """`keypoints` is how many an object may have, and the values of each."""
    found = []
    for number, line in enumerate(read_text(str(path), "a label file", 64 << 20).split("\n"), 1):
        if words := line.partition("#")[0].split():
            try:
                found.append(_object([float(word) for word in words], size, keypoints))
            except ValueError as error:
                raise UsageError(f"{path}:{number}: {error}", [("line", line.strip()[:80])], _FIX) from error
    return found


def _object(numbers: list[float], size: tuple[int, int], keypoints: Sequence[int] | None) -> Annotation:
    category, *values = numbers
    if not category.is_integer() or category < 0:
        raise ValueError(f"the class {category:g} is not a whole number from 0")
    has_points = keypoints is not None and len(values) == 4 + math.prod(keypoints)
    if len(values) != 4 and not has_points:
        if len(values) < 6 or len(values) % 2:
            points = f", {4 + math.prod(keypoints)} with this model's keypoints," if keypoints else ""
            raise ValueError(f"{len(values)} numbers follow the class; a box has 4{points} and a polygon 6, 8 or more")
        polygon = _in_pixels(values, size)
        left, top = min(polygon[::2]), min(polygon[1::2])
        box = [left, top, max(polygon[::2]) - left, max(polygon[1::2]) - top]
        return Annotation(int(category), box, box[2] * box[3], [polygon])
    x, y, width, height = _in_pixels(values[:4], size)
    if min(width, height) < 0:
        raise ValueError("the box has a negative size")
    box = [x - width / 2, y - height / 2, width, height]
    if not (keypoints and has_points):
        return Annotation(int(category), box, width * height)
    rows = [values[at : at + keypoints[1]] for at in range(4, len(values), keypoints[1])]
    visible = [row[2] if row[2:] else float(min(row) >= 0 and any(row)) for row in rows]
    placed = [
        [*_in_pixels(row[:2], size), seen] if seen else [0, 0, 0] for row, seen in zip(rows, visible, strict=True)
    ]
    return Annotation(int(category), box, width * height * _FILLED, None, [value for row in placed for value in row])


def _in_pixels(values: Sequence[float], size: tuple[int, int]) -> list[float]:
    for value in values:
        if not abs(value) <= _FARTHEST:
            raise ValueError(f"{value:g} is no share of the picture's size")
    return [value * size[index % 2] for index, value in enumerate(values)]
