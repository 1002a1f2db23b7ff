"""A few samples with the reference's answers, for the GPU checks now and for `check` later."""

from dataclasses import dataclass

from ...recipe.profiles import Profiles
from .. import Inputs
from ..network import Model, Network, SampleSet


@dataclass(frozen=True)
class ReferencesInputs(Inputs[str | None]):
    """The result says why the answers could not tell a right engine from a wrong one, if that is so."""

    stage = "references"

    network: Network
    final_model: Model
    samples: SampleSet
    profiles: Profiles
    by_row: bool  # a sample's answer is known to be the same alone and in a batch, so one row of each is enough
    steps: int = 0  # for which the engine is to run on its own state
