"""Runs the final model and the reference over whole sequences, each on its own state, and compares their results."""

from dataclasses import dataclass, field

from ...board.base.check import Check
from .. import Inputs
from ..network import Model, Network, SampleSet


@dataclass(frozen=True)
class DriftResult:
    check: Check
    steps: int  # of the longest sequence, with its repetitions
    points: list[tuple[int, float]]  # a step, and the loss up to it as a multiple of what is allowed
    remedies: list[list[str]]  # sets of patterns for `keep_fp32` that are worth a try, the cheapest first

    @property
    def excess(self) -> float:
        return max((excess for _, excess in self.points), default=0.0)


@dataclass(frozen=True)
class DriftInputs(Inputs[DriftResult]):
    stage = "drift"

    network: Network
    final_model: Model
    samples: SampleSet
    horizon: int
    limits: dict[str, float]  # the recipe's arguments to `tolerance_for`
    labels: list[str] | None = field(compare=False)  # only for messages
