"""Runs the model over its sequences, and keeps some steps whole: each a frame with the state that it really met."""

from dataclasses import dataclass

from .. import Inputs
from ..network import Network, SampleSet


@dataclass(frozen=True)
class RolloutInputs(Inputs[dict[str, str]]):
    """The result has each step's file, in order, with the digest of the sample file that its frame came from."""

    stage = "rollout"

    network: Network
    samples: SampleSet
    horizon: int
