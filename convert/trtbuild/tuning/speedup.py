"""How much faster one variant is than another that was timed in turns with it, and whether that is more than noise."""

import math
from typing import NamedTuple

import numpy as np

from ..board.job.tuning.request import Measurement

_STANDARD_ERRORS = 2
_LEAST_NOISE = 0.005  # two loads of one plan differ by about this, however steady each is


class Speedup(NamedTuple):
    factor: float  # 0 if either was not timed
    noise: float  # as a share of the time

    @property
    def is_real(self) -> bool:
        return self.factor > 1 + self.noise


def _logarithms(measurement: Measurement) -> np.ndarray:
    """(points, recordings), less the slowest fifth, which a neighbour may have slowed in every turn."""
    times = np.sort(measurement.times, axis=1)
    return np.asarray(np.log(times[:, : math.ceil(times.shape[1] * 0.8)]))


def by_point(measurement: Measurement) -> list[float]:
    return list(np.exp(_logarithms(measurement).mean(axis=1)).tolist()) if measurement.times else []


def milliseconds(measurement: Measurement) -> float:
    """The geometric mean over its points."""
    return math.exp(_logarithms(measurement).mean())


def speedup(before: Measurement, after: Measurement) -> Speedup:
    if not (before.times and after.times):
        return Speedup(0.0, 0.0)
    variance = sum(float(each.var(axis=1).mean()) / each.size for each in map(_logarithms, (before, after)))
    noise = max(_STANDARD_ERRORS * math.sqrt(variance), _LEAST_NOISE)
    return Speedup(milliseconds(before) / milliseconds(after), noise)
