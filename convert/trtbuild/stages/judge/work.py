"""The work of the stage `judge`."""

from pathlib import Path

from ...checks import parity
from ..checks.work import subject_of
from . import JudgeInputs

_HOPELESS = 1000.0


def run(inputs: JudgeInputs, folder: Path) -> float:
    """As a multiple of what the check allows."""
    return min(parity.excess(subject_of(inputs.parity)), _HOPELESS)
