"""Scores a model on labelled data, on the CPU, rounding where its engine will."""

from dataclasses import dataclass

from ...accuracy.records import EvalSpec, Score
from .. import Inputs
from ..network import Model, Network


@dataclass(frozen=True)
class ScoreInputs(Inputs[Score]):
    stage = "score"

    labelled_data: EvalSpec
    model: Model | Network  # a whole graph, or the FP32 model with what the recipe puts around it
