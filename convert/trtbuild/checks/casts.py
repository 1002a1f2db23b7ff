"""Finds the values that an output's `dtype` does not hold."""

import numpy as np

from ..board.base.text import some
from ..board.differences.tensors import channel_axes
from ..graph.constants import Array
from ..graph.lineage import Lineage
from .samples import Feed

_CAST_ERROR = 0.03  # of a channel's largest value
_SHOWN = 6
_FEW = 16  # channels
_SMALLEST_HALF = 2.0**-24  # FP16 rounds what is smaller to zero, which is no loss


class Casts:
    """Each channel counts on its own scale over all samples, so that pixels do not cover for the scores beside them."""

    def __init__(self, lineage: Lineage, allowed: float | None) -> None:
        self._lineage = lineage
        self._allowed = max(_CAST_ERROR, allowed or 0)
        self._extremes: dict[tuple[str, int, int], Array] = {}  # by output, axis and size: largest value and error
        self._types: dict[str, str] = {}

    def add(self, seen: Feed) -> None:
        for name, inner in self._lineage.converted.items():
            before = np.atleast_1d(seen[inner])
            after = seen[name].transpose(0, 2, 3, 1) if name in self._lineage.transposed else seen[name]
            if not before.size or not np.isfinite(before).all():
                continue
            self._types[name] = str(after.dtype)
            if before.dtype.kind == "f":
                error = np.nan_to_num(np.abs(before.astype(np.float64) - after), nan=np.inf, posinf=np.inf)
                error[error <= _SMALLEST_HALF] = 0
            else:
                error = np.where(before != after, np.inf, 0)
            for axis in _axes(before.shape):
                others = tuple(each for each in range(before.ndim) if each != axis)
                found = np.array([np.abs(before.astype(np.float64)).max(others), error.max(others)])
                key = (name, axis, before.shape[axis])
                self._extremes[key] = np.maximum(self._extremes.get(key, found), found)

    @property
    def problem(self) -> str | None:
        for (name, axis, _), (largest, error) in self._extremes.items():
            spoilt = np.flatnonzero(error > self._allowed * largest)
            if spoilt.size:
                channels = some([str(index) for index in spoilt], _SHOWN)
                where = f"in channel{'s' * (spoilt.size > 1)} {channels} of axis {axis}"
                size = f"they reach {largest[spoilt].max():.3g}, and change by up to {error[spoilt].max():.3g}"
                return f"'{name}' as {self._types[name]} does not hold its values {where}: {size}"
        return None


def _axes(shape: tuple[int, ...]) -> list[int]:
    """The likely axis of the channels, and the other one if it is short. A long one counts places."""
    likely, *others = channel_axes(shape)
    return [likely, *(axis for axis in others if shape[axis] <= _FEW)]
