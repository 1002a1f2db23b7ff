"""Makes one model from points to raw outputs, of a pillar network's export and the recipe's `lidar`."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...recipe.lidar import Lidar
from .. import Inputs
from ..network import Model


@dataclass(frozen=True)
class LidarResult:
    outline: Outline
    settings: Json  # the manifest's `lidar`


@dataclass(frozen=True)
class LidarInputs(Inputs[LidarResult]):
    stage = "lidar"

    model: Model
    encoder: Model | None  # where it is a file of its own
    lidar: Lidar
