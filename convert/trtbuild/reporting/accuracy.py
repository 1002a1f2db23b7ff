"""A bundle's figures on labelled data."""

from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from ..board.formats.accuracy import describe
from .jobs import Judgement


class OfClass(BaseModel):
    name: str
    count: int
    value: float
    source: float | None = None  # a class that only the converted model finds has none


class Data(BaseModel):
    path: str
    sha256: str


class Figures(BaseModel):
    metric: str
    value: float
    source: float
    drop: float
    interval: tuple[float, float] | None = None
    metrics: dict[str, float]
    source_metrics: dict[str, float]
    classes: list[OfClass]
    samples: int
    data: Data
    scored_on: str
    gpu: str | None = None


@dataclass(frozen=True)
class Accuracy:
    line: str
    figures: Figures | None = None


def accuracy_of(job: Judgement) -> Accuracy | None:
    if not (recorded := job.content and job.content.get("accuracy")):
        return None
    try:
        figures = Figures.model_validate(recorded)
    except ValidationError:
        return Accuracy("the recorded figures cannot be read")
    return Accuracy(describe(figures.model_dump()), figures)
