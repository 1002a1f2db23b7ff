"""Rewrites what a target's TensorRT would reject or misread, and reports all that it still cannot take."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...board.targets import Target
from ...graph.outline import Outline
from ...recipe.profiles import Profiles
from .. import Inputs
from ..network import Model, Network, SampleSet


@dataclass(frozen=True)
class FitResult:
    outline: Outline
    record: Json  # the rewrites, and how they were checked


@dataclass(frozen=True)
class FitInputs(Inputs[FitResult | None]):
    stage = "fit"

    final_model: Model
    network: Network
    target: Target
    profiles: Profiles
    samples: SampleSet | None  # on which a rewritten model is checked
    tolerance: float | None
    has_plugins: bool
