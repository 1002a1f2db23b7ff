"""The parity check's loss for one mix of precisions. Unlike a failed check, a bad result is cached."""

from pathlib import Path

from ..checks import parity
from .checks import subject_of
from .quantize_records import JudgeInputs

_HOPELESS = 1000.0


def run(inputs: JudgeInputs, folder: Path) -> float:
    """As a multiple of what the check allows."""
    return min(parity.excess(subject_of(inputs.parity)), _HOPELESS)
