"""The figures that `eval` prints and a manifest keeps as `accuracy`."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ..board.base.json_types import Json
from ..board.formats.accuracy import describe
from ..metrics.changes import Change, Changes
from .comparison import ReleaseComparison
from .held_out_records import HeldOut
from .records import Score

_PLACES = 6


class ClassFigures(BaseModel):
    index: int = 0
    name: str
    count: int
    value: float
    source: float | None = None  # a class that only the converted model finds has none


class PartFigures(BaseModel):
    kind: str  # "slice", or such as "size"
    name: str
    samples: int
    value: float
    source: float | None = None


class Data(BaseModel):
    path: str
    sha256: str


class Figures(BaseModel):
    """`source` is always the FP32 model's, where that is known. A stored manifest lacks the keys that have defaults."""

    metric: str
    unit: str = ""
    higher_is_better: bool = True
    value: float
    source: float | None = None
    drop: float | None = None  # how much worse than `source`, whichever way the metric runs
    interval: tuple[float, float] | None = None
    metrics: dict[str, float]
    source_metrics: dict[str, float] | None = None
    classes: list[ClassFigures]
    parts: list[PartFigures] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list)  # of the parts that are worse than in FP32
    samples: int
    sample_kind: str = "pictures"
    held_out: HeldOut | None = None  # where `samples` are only those that had no part in making the model
    unscored: list[str] = Field(default_factory=list)
    data: Data
    scored_on: Literal["cpu", "engine"]
    gpu: str | None = None
    cpu: float | None = None  # the CPU's value, where the engine's took its place
    baseline: ReleaseComparison | None = None

    @property
    def is_share(self) -> bool:
        """Whether it runs from 0 up to a best of 1."""
        return self.higher_is_better and not self.unit

    @property
    def line(self) -> str:
        return describe(self.to_json())

    def as_share(self, difference: float) -> float:
        """Of the value, if the metric has a unit. Checks without labels count in shares."""
        return difference / max(abs(self.value), difference) if self.unit else difference

    def to_json(self) -> Json:
        return self.model_dump(mode="json")

    def against(self, source: "Figures", changes: Changes | None) -> "Figures":
        """`source` has the FP32 model's figures, on the same data, as its own `source`."""
        assert source.source is not None
        of_class = {each.index: each.source for each in source.classes}
        of_part = {(each.kind, each.name): each.source for each in source.parts}
        rise = round(self.value - source.source, _PLACES)
        update = {
            "source": source.source,
            "drop": (-rise if self.higher_is_better else rise) + 0.0,
            "interval": changes and changes.interval,
            "changes": [row for row in changes.rows[1:] if row.drop > 0] if changes else [],
            "source_metrics": source.source_metrics,
            "classes": [each.model_copy(update={"source": of_class.get(each.index)}) for each in self.classes],
            "parts": [each.model_copy(update={"source": of_part.get((each.kind, each.name))}) for each in self.parts],
            "unscored": source.unscored,
            "held_out": source.held_out,
        }
        return self.model_copy(update=update)


def figures_of(score: Score, data: Data) -> Figures:
    return Figures(
        metric=score.metric,
        unit=score.unit,
        higher_is_better=score.higher_is_better,
        value=round(score.value, _PLACES),
        metrics={name: round(value, _PLACES) for name, value in score.metrics.items()},
        classes=[ClassFigures(**vars(each) | {"value": round(each.value, _PLACES)}) for each in score.classes],
        parts=[PartFigures(**vars(each) | {"value": round(each.value, _PLACES)}) for each in score.parts],
        samples=score.samples,
        sample_kind=score.sample_kind,
        unscored=score.unscored,
        data=data,
        scored_on="engine" if score.gpu else "cpu",
        gpu=score.gpu,
    )


def source_figures(score: Score, data: Data, other_outputs: Sequence[str] = ()) -> Figures:
    """Of the FP32 model, which is its own `source`."""
    own = figures_of(score, data)
    update = {
        "source": own.value,
        "drop": 0.0,
        "interval": (0.0, 0.0),
        "source_metrics": own.metrics,
        "classes": [each.model_copy(update={"source": each.value}) for each in own.classes],
        "parts": [each.model_copy(update={"source": each.value}) for each in own.parts],
        "unscored": [*own.unscored, *other_outputs],
    }
    return own.model_copy(update=update)
