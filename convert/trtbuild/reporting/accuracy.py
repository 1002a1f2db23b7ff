"""A bundle's or a kit's figures on labelled data."""

from dataclasses import dataclass

from pydantic import ValidationError

from ..accuracy.figures import Figures
from .jobs import Judgement


@dataclass(frozen=True)
class Accuracy:
    line: str
    figures: Figures | None = None


def accuracy_of(job: Judgement) -> Accuracy | None:
    if not (recorded := job.recorded.get("accuracy")):
        return None
    try:
        figures = Figures.model_validate(recorded)
    except ValidationError:
        return Accuracy("the recorded figures cannot be read")
    return Accuracy(figures.line, figures)
