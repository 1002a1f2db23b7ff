"""Finds out whether the first axis of the model's inputs counts samples. It may count points, pillars or tokens."""

from dataclasses import dataclass

from .. import Inputs
from ..network import Network, SampleSet


@dataclass(frozen=True)
class BatchAxisInputs(Inputs[bool]):
    stage = "batch-axis"

    network: Network
    samples: SampleSet
    rows: int  # that the model may be given together
