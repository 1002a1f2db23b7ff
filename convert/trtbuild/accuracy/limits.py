"""The recipe's limits on labelled data, in the metric's own unit and direction."""

from pydantic import BaseModel, Field

from ..board.base.errors import UsageError
from ..metrics.changes import SLICE, Change, worst_first
from .figures import ClassFigures, Figures

_PART_SHARE = 0.1  # of its own value, that a class or a size may lose if that is more than the whole may
_GROSS_SHARE = 0.25  # the same, where the recipe sets no limit


class Limits(BaseModel):
    """Read from a recipe's `accuracy`, or from a manifest's copy of it."""

    max_drop: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    class_at_least: dict[str, float] = Field(default_factory=dict)

    @property
    def bound(self) -> float | None:
        """The worst value that passes."""
        return self.at_most if self.at_least is None else self.at_least

    @property
    def bound_key(self) -> str:
        return "at_most" if self.at_least is None else "at_least"

    def require_fitting(self, figures: Figures) -> None:
        metric = figures.metric
        if figures.higher_is_better and self.at_most is not None:
            message = f"`accuracy.at_most` does not suit {metric}, which is better when higher"
            raise UsageError(message, fix="write `at_least`")
        if not figures.higher_is_better and (self.at_least is not None or self.class_at_least):
            key = "class_at_least" if self.class_at_least else "at_least"
            raise UsageError(
                f"`accuracy.{key}` does not suit {metric}, which is better when lower", fix="use `at_most`"
            )
        stated = {"max_drop": self.max_drop, "at_least": self.at_least}
        stated |= {f"class_at_least.{name}": floor for name, floor in self.class_at_least.items()}
        for key, limit in stated.items():
            if figures.is_share and limit is not None and (limit > 1 or (key, limit) == ("max_drop", 1)):
                fix = f"one point is 0.01, so write {limit / 100:g}"
                raise UsageError(f"`accuracy.{key}` is {limit:g}, and {metric} runs from 0 to 1", fix=fix)
        self.floors(figures)

    def floors(self, figures: Figures) -> list[tuple[ClassFigures, float]]:
        """Each class of `class_at_least` with its floor."""
        labelled = {each.name.casefold(): each for each in figures.classes if each.count}
        for name in self.class_at_least:
            if name.casefold() not in labelled:
                raise UsageError(
                    f"`accuracy.class_at_least` names {name}, and no class of that name is scored",
                    [("scored", ", ".join(each.name for each in list(labelled.values())[:100]) or "no classes")],
                    "write the name as `labels` has it, and give data in which that class is labelled",
                )
        return [(labelled[name.casefold()], floor) for name, floor in self.class_at_least.items()]

    def margin(self, value: float) -> float | None:
        """How much worse than `value` the bound is. Negative if `value` misses it."""
        if self.at_least is not None:
            return value - self.at_least
        return None if self.at_most is None else self.at_most - value

    def budget(self, source: float) -> float | None:
        """How much of the metric may be lost. None if there is no limit, or FP32 itself misses it."""
        least = min((limit for limit in (self.max_drop, self.margin(source)) if limit is not None), default=-1)
        return None if least < 0 else max(least, 1e-9)

    def damaged_parts(self, figures: Figures) -> list[Change]:
        """Those that clearly lost more than they may, with the worst first."""
        budget = None if figures.source is None else self.budget(figures.source)

        def allowed(change: Change) -> float:
            if budget is None:
                return _GROSS_SHARE * abs(change.old)
            return budget if change.kind == SLICE else max(budget, _PART_SHARE * abs(change.old))

        return worst_first([change for change in figures.changes if change.exceeds(allowed(change))])
