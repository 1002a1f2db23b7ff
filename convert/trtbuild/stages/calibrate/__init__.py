"""Finds where the Q/DQ pairs of INT8 and FP8 go, and measures each tensor's range on the calibration samples."""

from dataclasses import dataclass

from .. import Inputs
from ..network import Network, SampleSet

SCHEME = "scheme.npz"


@dataclass(frozen=True)
class CalibrateInputs(Inputs[dict[str, float]]):
    stage = "calibrate"

    network: Network
    calibration_samples: SampleSet
    method: str
    keep_fp32: list[str]
    keep_fp16: list[str]
    other_shapes: tuple[dict[str, list[int]], ...]  # see `GraphInputs`
