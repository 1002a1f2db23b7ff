"""Looks for damage to a detector by class, size, region, camera and keypoint. Needs NumPy."""

from typing import Any, List, NamedTuple, Optional, Sequence

import numpy as np

from ...differences.slices import Slices, Slicing
from ...differences.slicing import REGIONS, Categories, Ranges
from ...differences.tolerance import Discrepancy, Tolerance

_SIZES = sorted({round(4 * 2 ** (step / 12)) for step in range(97)})  # to 1024
_PLACES = (*range(64, 640, 64), *range(640, 2048, 128))
_WEAK = 0.25  # a score at which objects come and go by NMS, however low the threshold is
_CONFIDENT = 0.5


class Scene(NamedTuple):
    """What the slices of a model's objects are called."""

    classes: Categories
    cameras: Categories
    size: Optional[Sequence[int]]  # the width and height that the boxes lie in, if known
    unit: str  # of the boxes


class Outcome(NamedTuple):
    """Of one object that either model has."""

    is_damaged: bool
    score: float
    category: int
    size: float
    x: float
    y: float


class ObjectSlices:
    def __init__(self, tolerance: Tolerance, threshold: float, scene: Scene) -> None:
        self._size = scene.size or (1, 1)
        sizes = Ranges("size", _SIZES, "{} " + scene.unit + " in size")
        across = Ranges("x", _PLACES, "at x of {} " + scene.unit)
        down = Ranges("y", _PLACES, "at y of {} " + scene.unit)
        places: Sequence[Slicing] = REGIONS if scene.size else [(across,), (down,), (across, down)]
        slicings: List[Slicing] = [(scene.classes,), (scene.cameras,), (sizes,), *places]
        slicings += [(each, *part) for each in (scene.classes, scene.cameras) for part in ((sizes,), places[-1])]
        # The confident objects are also judged by themselves, so that weak ones which stay cannot cover for them.
        self.least_score = round(max(threshold, _WEAK) + tolerance.score, 3)
        self._by_score = {
            score: Slices(tolerance, f"objects that score {score:g} or more", "are missing, extra or changed", slicings)
            for score in (max(self.least_score, _CONFIDENT), self.least_score)
        }
        points = Categories("point", "keypoint {}".format)
        self._points = Slices(tolerance, "confident keypoints", "have moved far or are hidden", [(points,)])

    def add(self, outcomes: Sequence[Outcome], row: Optional[int]) -> None:
        """`row` is None where a sample has only one."""
        if not outcomes:
            return
        columns = [np.array(column) for column in zip(*outcomes)]
        for least, slices in self._by_score.items():
            is_damaged, _, category, size, x, y = (column[columns[1] >= least] for column in columns)
            slices.add(is_damaged, category=category, size=size, x=x / self._size[0], y=y / self._size[1], row=row)

    def add_keypoints(self, points: Any, is_damaged: Any) -> None:
        self._points.add(is_damaged, point=points)

    def discrepancies(self) -> List[Discrepancy]:
        of_objects = [one for slices in self._by_score.values() for one in slices.discrepancies()]
        return of_objects[:1] + self._points.discrepancies()
