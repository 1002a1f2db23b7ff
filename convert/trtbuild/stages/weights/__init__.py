"""Seeded weights for a Darknet network whose own cannot be had."""

from dataclasses import dataclass

from ...recipe.sources import DarknetSource
from ...store.digests import Hashed
from .. import Inputs

UNTRAINED = "untrained.weights"


@dataclass(frozen=True)
class WeightsInputs(Inputs[None]):
    stage = "weights"

    source: DarknetSource
    cfg: Hashed
