"""Compares a model with the last release, from the figures that each has on labelled data."""

from dataclasses import dataclass

from ...accuracy.comparison import ReleaseComparison
from ...accuracy.evaluation import Evaluation
from ...board.base.json_types import Json
from .. import Inputs


@dataclass(frozen=True)
class CompareInputs(Inputs[ReleaseComparison]):
    stage = "compare"

    old: Evaluation
    new: Evaluation
    head: Json  # as the manifest has it: its task may have measures of its own
    max_regression: float | None
    only: tuple[str, ...] | None = None  # the keys of the samples to compare on
