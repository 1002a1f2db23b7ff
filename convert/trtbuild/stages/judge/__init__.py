"""The parity check's loss for one mix of precisions. Unlike a failed check, a bad result is cached."""

from dataclasses import dataclass

from .. import Inputs
from ..checks import ChecksInputs


@dataclass(frozen=True)
class JudgeInputs(Inputs[float]):
    stage = "judge"

    parity: ChecksInputs
