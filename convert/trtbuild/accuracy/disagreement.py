"""Where two models answer differently, when there are no labels to say which is right."""

from pydantic import BaseModel

from ..board.base.errors import Error, UnavailableError


class LabelCounts(BaseModel):
    """In how many samples each model gives a label."""

    label: str
    both: int
    only_old: int
    only_new: int


class SampleDifference(BaseModel):
    name: str
    only_old: list[str]
    only_new: list[str]
    loss: float | None  # as the parity check measures it

    @property
    def loss_shown(self) -> str:
        return "" if self.loss is None else f"{self.loss:.3f}"


class Disagreement(BaseModel):
    samples: int
    agree: bool  # as closely as rounding would leave them
    summary: str
    labels: list[LabelCounts]  # those that differ, the most first
    worst: list[SampleDifference]

    @property
    def line(self) -> str:
        return f"the two {'agree' if self.agree else 'do not agree'} on {self.samples:,} samples: {self.summary}"

    def error(self) -> Error | None:
        if self.agree:
            return None
        return UnavailableError("without labels, nothing says which model is better", fix="give labelled --data")
