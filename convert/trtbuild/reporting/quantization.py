"""What a bundle or a kit says of its INT8 or FP8 layers."""

from pydantic import BaseModel, ValidationError

from ..board.formats.quantization import describe, describe_point
from .jobs import Judgement
from .records import Number


class Site(BaseModel):
    layers: list[str]
    inputs: list[str]
    share: Number
    distortion: Number | None
    calibrator: str
    equalized: bool
    left_in_fp16: bool


class Point(BaseModel):
    share: Number
    fp16_layers: int
    chosen: bool
    metric: str | None = None
    value: Number | None = None
    check_loss: Number | None = None
    calibration_loss: Number | None = None

    @property
    def findings(self) -> str:
        return describe_point(self.model_dump(exclude_none=True))


class Quantization(BaseModel):
    share: Number | None
    scales: str | None = None
    sensitivity: list[Site] = []
    curve: list[Point] = []

    def headline(self, precision: str) -> str:
        return next(describe(self.model_dump(), precision))


def quantization_of(job: Judgement) -> Quantization | None:
    try:
        return Quantization.model_validate((job.recorded.get("model") or {}).get("quantization"))
    except ValidationError:
        return None
