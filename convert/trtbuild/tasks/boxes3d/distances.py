"""The ranges of distance on the ground that both metrics judge by themselves."""

import math
from typing import NamedTuple

import numpy as np

from ...metrics.measure import Array


class Distances(NamedTuple):
    name: str
    nearest: float = 0
    furthest: float = math.inf

    def holds(self, boxes: Array) -> Array:
        distances = np.hypot(boxes[:, 0], boxes[:, 1])
        return np.asarray((distances >= self.nearest) & (distances < self.furthest))


EVERYWHERE = Distances("all objects")
RANGES = (
    Distances("objects under 20 m away", 0, 20),
    Distances("objects 20 to 40 m away", 20, 40),
    Distances("objects 40 m or more away", 40),
)
