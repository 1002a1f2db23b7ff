"""Looks for damage to each class of a mask by region and camera. Needs NumPy."""

from typing import Any, Callable, List

import numpy as np

from .slices import Slices
from .slicing import REGIONS, Categories, centres, thinned
from .tolerance import Discrepancy, Tolerance

_LEAST_SIDE = 16
_LOOKED_AT = 160  # columns and rows
_PATCHES = 1000  # in a mask; each counts as one result
_LEAST_PATCH = 4  # pixels
_CLASSES = 1 << 9  # numbers that span more are no classes


def is_mask(values: Any) -> bool:
    sides = _sides(values)
    return len(sides) == 2 and min(sides) >= _LEAST_SIDE and values.size > 0


class MaskSlices:
    def __init__(self, name: str, tolerance: Tolerance, cameras: Categories, label: Callable[[int], str]) -> None:
        def in_view(number: int) -> str:
            row, category = divmod(number + _CLASSES // 2, _CLASSES)
            return f"{cameras.name(row)}, {classes.name(category - _CLASSES // 2)}"

        classes = Categories("category", lambda number: f"{label(number)} of '{name}'")
        views = Categories("view", in_view)
        slicings = [(each, *part) for each in (classes, views) for part in ((), *REGIONS)]
        self._slices = Slices(tolerance, "sampled pixels", "have another class", slicings)

    def add(self, expected: Any, actual: Any) -> None:
        height, width = _sides(expected)
        rows = thinned(height, _LOOKED_AT)
        columns = thinned(width, _LOOKED_AT)
        wanted, found = (side.reshape(-1, height, width)[:, rows, columns].astype(int) for side in (expected, actual))
        if np.abs(wanted).max() >= _CLASSES // 2:
            return
        is_rig = 1 < len(wanted) == len(expected)
        self._slices.add(
            wanted != found,
            patch=max(wanted[0].size / _PATCHES, _LEAST_PATCH),
            category=wanted,
            view=np.arange(len(wanted))[:, None, None] * _CLASSES + wanted if is_rig else None,
            x=centres(width)[columns],
            y=centres(height)[rows, None],
        )

    def discrepancies(self) -> List[Discrepancy]:
        return self._slices.discrepancies()


def _sides(values: Any) -> Any:
    """Height and width, also where one channel comes last."""
    return values.shape[-3:-1] if values.shape[-1:] == (1,) else values.shape[-2:]
