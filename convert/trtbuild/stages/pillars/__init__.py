"""Takes the voxelising plugin out of a lidar model, for a target on which the runtime makes the pillars."""

from dataclasses import dataclass

from ...graph.outline import Outline
from .. import Inputs
from ..network import Model


@dataclass(frozen=True)
class PillarsInputs(Inputs[Outline]):
    stage = "pillars"

    model: Model
