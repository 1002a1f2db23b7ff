"""Warns where the calibration samples are grossly unlike those that the model is checked on."""

from dataclasses import dataclass

from .. import Inputs
from ..network import SampleSet


@dataclass(frozen=True)
class DistributionShiftInputs(Inputs[None]):
    stage = "distribution-shift"

    calibration_samples: SampleSet
    check_samples: SampleSet
