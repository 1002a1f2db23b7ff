"""How a figure changed from one model to another, overall and in each part of the data. Needs no NumPy."""

from collections.abc import Iterable

from pydantic import BaseModel

OVERALL = "overall"
CLASS = "class"
SLICE = "slice"


class Change(BaseModel, frozen=True):
    kind: str  # OVERALL, CLASS, SLICE, or that of a `Subset`
    name: str
    metric: str
    samples: int  # that have a label of this part
    labelled: int
    old: float
    new: float
    drop: float  # how much worse the new one is, whichever way the metric runs
    interval: tuple[float, float] | None = None  # of the drop. All of them hold together. None: too few samples.
    hits: int = 0  # labelled things that the old model got right
    lost: int = 0  # how many fewer the new one does
    is_beyond_chance: bool = False  # it lost more of them than the rest of the data explains
    is_judged: bool = True

    @property
    def title(self) -> str:
        reads_alone = self.kind not in (CLASS, SLICE) or self.name.startswith(f"{self.kind} ")
        return self.name if reads_alone else f"{self.kind} {self.name}"

    def exceeds(self, allowed: float) -> bool:
        """Whether the drop is clearly more than this."""
        is_clear = self.is_beyond_chance or (self.interval is not None and self.interval[0] > allowed)
        return self.is_judged and is_clear and self.drop > allowed


class Changes(BaseModel, frozen=True):
    interval: tuple[float, float]  # 95%, of the first figure's overall drop taken alone
    rows: list[Change]  # the first figure's overall change comes first


UNCHANGED = Changes(interval=(0, 0), rows=[])


def worst_first(changes: Iterable[Change]) -> list[Change]:
    """A part of one sample swings most and says least, so a drop counts by the root of their number."""
    return sorted(changes, key=lambda change: -change.drop * change.samples**0.5)
