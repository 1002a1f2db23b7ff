"""Recovers accuracy on the calibration samples, and lists the mixes of precisions that are worth judging."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...store.digests import Hashed
from .. import Inputs
from ..network import Network, SampleSet


@dataclass(frozen=True)
class Point:
    """One mix of precisions."""

    left_out: tuple[str, ...]  # the scheme's sites
    layers: int  # that are in FP16 for their accuracy's sake
    share: float  # of the multiply-adds that are quantized
    distortion: float  # the sum over the sites that are left
    loss: float | None  # by the task check, on calibration samples, if it was measured


@dataclass(frozen=True)
class QuantizeResult:
    sensitivity: list[Json]  # in the order in which sites go to FP16
    points: list[Point]


@dataclass(frozen=True)
class QuantizeInputs(Inputs[QuantizeResult]):
    stage = "quantize"

    network: Network
    calibration_samples: SampleSet
    scheme: Hashed
    chooses_calibrators: bool
    is_judged: bool  # else nothing could tell one point from another, so there is only the first
    seconds: float
