"""A labelled object."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Annotation(NamedTuple):
    """One object, in the picture's pixels."""

    category: int  # the data's own number
    box: Sequence[float]  # left, top, width, height
    area: float
    outline: Any = None  # polygons, or COCO's run lengths
    keypoints: Sequence[float] | None = None  # x, y and visibility of each
    is_crowd: bool = False
