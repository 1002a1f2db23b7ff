"""A model against the last release: the record that `compare` prints and a manifest keeps, and its verdict."""

from pydantic import BaseModel, Field

from ..board.base.check import FAIL, PASS, UNKNOWN, Check, result
from ..board.base.errors import Error, UnavailableError
from ..board.formats.accuracy import shown, span
from ..metrics.changes import CLASS, OVERALL, Change, worst_first

BASELINE = "baseline"  # the check's name
COMPARISON = "comparison.json"  # in the folder of the stage `compare`
COMPARED = "compared"  # labels that file's path among the details of an error

_NAMED = 5
_FIX = "see the worst samples with --report FILE; if the change is intended, make this model the baseline"


class Box(BaseModel):
    name: str
    category: int
    score: float
    corners: tuple[float, float, float, float]  # as shares of the picture's sides


class Answers(BaseModel):
    """One model on one sample."""

    values: dict[str, float]  # of each figure
    boxes: list[Box]


class WorseSample(BaseModel):
    key: str
    old: Answers
    new: Answers


class ReleaseComparison(BaseModel):
    metric: str
    unit: str = ""
    higher_is_better: bool = True
    samples: int  # that both were scored on
    sample_kind: str = "pictures"
    data_sha256: str = ""  # of the new model's data
    old_sha256: str = ""  # of the old one's figures for each sample
    is_paired: bool = True
    changes: list[Change] = Field(default_factory=list)
    regressions: list[Change] = Field(default_factory=list)  # the worst first
    not_judged: list[str] = Field(default_factory=list)
    obstacle: str | None = None  # why no pass can be given
    worst: list[WorseSample] = Field(default_factory=list)

    @property
    def overall(self) -> Change | None:
        return next((each for each in self.changes if (each.kind, each.metric) == (OVERALL, self.metric)), None)

    @property
    def worse_parts(self) -> list[Change]:
        """Each part once, under its first figure that got worse."""
        first: dict[tuple[str, str], Change] = {}
        for each in self.regressions:
            first.setdefault((each.kind, each.name), each)
        return list(first.values())

    @property
    def all_parts(self) -> list[Change]:
        """By the first figure. The classes come last, with the worst first."""
        own = [each for each in self.changes if each.metric == self.metric]
        return [each for each in own if each.kind != CLASS] + worst_first(each for each in own if each.kind == CLASS)

    @property
    def other_metrics(self) -> list[str]:
        return list(dict.fromkeys(each.metric for each in self.changes if each.metric != self.metric))

    @property
    def size_heading(self) -> str:
        return self.sample_kind if self.is_paired else "labelled"

    def size_of(self, part: Change) -> int:
        """Class figures alone do not say in how many samples a class occurs."""
        return part.samples if self.is_paired else part.labelled

    def of_part(self, part: Change) -> dict[str, Change]:
        """Every figure of one part, by name."""
        return {each.metric: each for each in self.changes if (each.kind, each.name) == (part.kind, part.name)}

    @property
    def line(self) -> str:
        overall = self.overall
        if overall is None:
            return f"{self.metric} cannot be compared"
        return f"{describe_change(overall, self.unit)} on {self.samples:,} {self.sample_kind}"

    def check(self) -> Check:
        expected = "no clear regression overall, or in any class, size or slice"
        if parts := self.worse_parts:
            texts = [describe_change(each, self.unit) for each in parts[:_NAMED]]
            more = f"; and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
            return result(BASELINE, FAIL, expected, "worse in " + "; ".join(texts) + more, _FIX)
        if self.obstacle:
            fix = "score both on the same labelled data, or give the old model's recipe as the baseline"
            return result(BASELINE, UNKNOWN, expected, self.obstacle, fix)
        unjudged = f"; not judged: {'; '.join(self.not_judged)}" * bool(self.not_judged)
        return result(BASELINE, PASS, expected, f"no clear regression; {self.line}{unjudged}")

    def error(self) -> Error | None:
        check = self.check()
        if check.status == PASS:
            return None
        if check.status == FAIL:
            return Error("the model is worse than its baseline", [(BASELINE, check.detail)], check.fix)
        return UnavailableError(
            "the model cannot be judged against its baseline", [(BASELINE, check.detail)], check.fix
        )


def describe_change(change: Change, unit: str) -> str:
    text = f"{change.title} {change.metric} {shown(change.old)} to {shown(change.new)} {unit}".rstrip()
    if change.is_beyond_chance:
        return f"{text} ({change.lost:,} of {change.hits:,} hits lost)"
    return f"{text} (worse by {span(change.interval)})" if change.interval else text
