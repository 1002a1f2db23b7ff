"""The inputs and results of the stages that search for what to leave in FP16."""

from dataclasses import dataclass

from ..store.cache import Json
from ..store.digests import Hashed
from . import Inputs
from .network import Network, SampleSet
from .records import ChecksInputs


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
    network: Network
    calibration_samples: SampleSet
    scheme: Hashed
    chooses_calibrators: bool
    is_judged: bool  # else nothing could tell one point from another, so there is only the first
    seconds: float


@dataclass(frozen=True)
class JudgeInputs(Inputs[float]):
    parity: ChecksInputs


@dataclass(frozen=True)
class DriftInputs(Inputs[None]):
    calibration_samples: SampleSet
    check_samples: SampleSet
