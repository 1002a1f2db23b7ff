"""The ways to cut results into slices: by category, by range of a value, and by region of the picture. Needs NumPy."""

from typing import Any, Callable, Mapping, Sequence, Tuple

import numpy as np

_STRIPS = 50
_GRID = 20  # columns and rows, of which rectangles are made


class Categories:
    """Each whole number is a slice: a class, a camera, a channel. `key` names the values in `Slices.add`."""

    def __init__(self, key: str, name: Callable[[int], str]) -> None:
        self.key = key
        self.name = name


class Ranges:
    """The `edges` part bins, and each run of neighbouring bins is a slice. `wording` is like "{} metres away"."""

    def __init__(self, key: str, edges: Sequence[float], wording: str) -> None:
        self.key = key
        self.edges = np.array(edges, np.float64)
        self.size = len(edges) + 1
        self._wording = wording

    def bins(self, values: Any) -> Any:
        return np.searchsorted(self.edges, values, side="right")

    def name(self, first: int, last: int) -> str:
        """Of the bins from `first` to `last`, which are not all."""
        if first == 0:
            return self._wording.format(f"under {self.edges[last]:g}")
        if last == len(self.edges):
            return self._wording.format(f"{self.edges[first - 1]:g} or more")
        return self._wording.format(f"{self.edges[first - 1]:g} to {self.edges[last]:g}")


class Strips(Ranges):
    """The values are shares of a side of the `whole`, from 0 to 1."""

    def __init__(self, key: str, start: str, end: str, whole: str, count: int) -> None:
        super().__init__(key, [number / count for number in range(1, count)], "")
        self._start = start
        self._end = end
        self._whole = whole

    def name(self, first: int, last: int) -> str:
        if first == 0:
            return f"in the {self._start} {(last + 1) / self.size:.0%} of {self._whole}"
        if last == len(self.edges):
            return f"in the {self._end} {1 - first / self.size:.0%} of {self._whole}"
        return f"{first / self.size:.0%} to {(last + 1) / self.size:.0%} from the {self._start} of {self._whole}"


def regions(whole: str) -> Tuple[Tuple[Strips], Tuple[Strips], Tuple[Strips, Strips]]:
    """The slicings for every strip and rectangle, by the keys `x` and `y`."""
    across, columns = (Strips("x", "left", "right", whole, count) for count in (_STRIPS, _GRID))
    down, rows = (Strips("y", "top", "bottom", whole, count) for count in (_STRIPS, _GRID))
    return (across,), (down,), (columns, rows)


REGIONS = regions("the input")  # with a letterbox's bars, so not quite the picture


def cameras(model: Mapping[str, Any]) -> Categories:
    """A sample has several rows where a rig's cameras lie along the first axis."""
    return Categories("row", "camera {}".format if model.get("camera") or model.get("image") else "row {}".format)


def centres(count: int) -> Any:
    """Of a map's columns or rows, as `regions` take them."""
    return (np.arange(count) + 0.5) / count


def thinned(count: int, most: int) -> slice:
    """Picks at most so many of a map's columns or rows, evenly."""
    step = -(-count // most)
    return slice(step // 2, None, step)
