"""Runs the CPU checks that the recipe asks for: `checks/NAME.py` for each name. A failure is never cached."""

from dataclasses import dataclass, field
from pathlib import Path

from ...board.base.check import Check
from ...board.base.json_types import Json
from ...recipe.profiles import Profiles
from ...recipe.schema import Checks
from .. import Inputs
from ..edit import Amended
from ..graph import GraphInputs
from ..network import Given, Model, SampleSet


@dataclass(frozen=True)
class Original:
    """The model before the recipe's edits, and how to run it in its own framework."""

    exported_model: Model
    given: Given | None  # None if nothing was edited
    amended: Amended | None  # None if `given` is the exported model
    source: Json | None  # identifies the original and its framework; None if there is none to run
    request: Json | None = field(compare=False)


@dataclass(frozen=True)
class ChecksInputs(Inputs[list[Check]]):
    stage = "checks"

    graph: GraphInputs
    final_model: Model
    original: Original
    check_samples: SampleSet
    profiles: Profiles
    checks: Checks
    calibration_samples: SampleSet | None  # if they have to stand in for `check_samples`
    has_user_passes: bool  # that are meant to keep the answers
    limits: dict[str, float]  # the recipe's arguments to `tolerance_for`
    labels: list[str] | None = field(compare=False)  # only for messages
    failures: Path = field(compare=False)  # the folder for a sample that fails
