"""How much faster one variant is than another that was timed in turns with it, and whether that is more than noise.

A neighbour on the GPU only ever makes a turn slower. So a variant's time is the mean of its fastest turns, and its
noise is how far those lie apart.
"""

from typing import NamedTuple

import numpy as np

from ..board.job.tuning.request import Measurement
from ..graph.constants import Array

_FASTEST_SHARE = 0.25
_LEAST_NOISE = 0.005  # two loads of one plan differ by about this, however steady each is


class Speedup(NamedTuple):
    factor: float  # 0 if either was not timed
    noise: float  # as a share of the time

    @property
    def is_real(self) -> bool:
        return self.factor > 1 + self.noise


def _fastest(measurement: Measurement) -> Array:
    """(points, turns)"""
    turns = np.sort(measurement.turns, axis=1)
    return turns[:, : max(int(turns.shape[1] * _FASTEST_SHARE), 1)]


def by_point(measurement: Measurement) -> list[float]:
    return list(_fastest(measurement).mean(axis=1).tolist()) if measurement.turns else []


def milliseconds(measurement: Measurement) -> float:
    """The geometric mean over its points."""
    return float(np.exp(np.log(by_point(measurement)).mean()))


def speedup(before: Measurement, after: Measurement) -> Speedup:
    if not (before.turns and after.turns):
        return Speedup(0.0, 0.0)
    spreads = [np.log(turns[:, -1] / turns[:, 0]).mean() for turns in map(_fastest, (before, after))]
    return Speedup(milliseconds(before) / milliseconds(after), max(float(np.mean(spreads)), _LEAST_NOISE))
