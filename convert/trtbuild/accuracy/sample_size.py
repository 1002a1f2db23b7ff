"""Whether there are enough labelled samples for a limit to be met by more than luck."""

import math
from typing import NamedTuple

from .figures import Figures
from .limits import Limits

FEWEST_SAMPLES = 10
_FEWEST_OF_CLASS = 10  # labels, for `class_at_least`
_FINEST = 0.001  # a limit below this asks for no more data than this does
_DOUBT = 2  # times `max_drop`: the interval has to rule out such a drop


class Shortfall(NamedTuple):
    needed: int  # samples that would do
    reason: str


def shortfall(figures: Figures, limits: Limits) -> Shortfall | None:
    found = [
        Shortfall(FEWEST_SAMPLES, f"no limit passes on fewer than {FEWEST_SAMPLES}"),
        *_too_coarse(figures, limits),
        *_too_wide(figures, limits),
    ]
    for each, _ in limits.floors(figures):
        needed = math.ceil(figures.samples * _FEWEST_OF_CLASS / each.count)
        found.append(Shortfall(needed, f"{each.name} has {each.count} labels, and a floor needs {_FEWEST_OF_CLASS}"))
    worst = max(found, key=lambda each: each.needed)
    return worst if worst.needed > figures.samples else None


def doubt(figures: Figures, limits: Limits) -> float:
    """The upper end of the drop's interval, as a multiple of what it may be."""
    if not (limits.max_drop and figures.interval):
        return 0.0
    return figures.interval[1] / (_DOUBT * limits.max_drop)


def _too_coarse(figures: Figures, limits: Limits) -> list[Shortfall]:
    """Two models may agree on all of a few labels, and then the interval has no width."""
    if not figures.is_share:
        return []
    labels = sum(each.count for each in figures.classes) or figures.samples
    steps = {"max_drop": limits.max_drop, "at_least": None if limits.at_least is None else 1 - limits.at_least}
    return [
        Shortfall(
            math.ceil(round(figures.samples / labels / max(step, _FINEST), 6)),
            f"a single miss moves {figures.metric} by about {1 / labels:.2g}, which is too coarse for `{key}`",
        )
        for key, step in steps.items()
        if step is not None
    ]


def _too_wide(figures: Figures, limits: Limits) -> list[Shortfall]:
    """An interval narrows with the root of the number of samples."""
    if doubt(figures, limits) <= 1:
        return []
    assert figures.interval and figures.drop is not None and limits.max_drop
    upper = figures.interval[1]
    narrowing = (upper - figures.drop) / (_DOUBT * limits.max_drop - figures.drop)
    reason = f"on others it may be worse by {upper:.4f}, which is over twice `max_drop`"
    return [Shortfall(math.ceil(figures.samples * narrowing**2), reason)]
