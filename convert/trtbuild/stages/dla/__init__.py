"""Gives a model the form that a DLA takes, and predicts which of its nodes will run there."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...recipe.profiles import Profiles
from .. import Inputs
from ..network import Model, Network, SampleSet


@dataclass(frozen=True)
class DlaResult:
    outline: Outline
    graph_info: Json


@dataclass(frozen=True)
class DlaInputs(Inputs[DlaResult]):
    stage = "dla"

    fitted_model: Model
    graph_info: Json  # from `layers`
    is_orin: bool
    release: tuple[int, ...]
    profiles: Profiles
    network: Network
    samples: SampleSet | None  # on which rewrites and added scales are checked
    calibration_samples: SampleSet | None
    tolerance: float | None
