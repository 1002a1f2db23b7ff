"""Picks the samples on which a new model lost most against an old one, for a report to draw."""

from collections.abc import Sequence

import numpy as np

from ..metrics.changes import CLASS, SLICE, Change
from ..metrics.measure import Array, once_each
from ..metrics.scorecard import Scorecard
from .comparison import Answers, Box, WorseSample

_MOST = 4
_MOST_BOXES = 50


def worst_samples(old: Scorecard, new: Scorecard, regressions: Sequence[Change]) -> list[WorseSample]:
    """The cards are aligned. Where a class or a slice got worse, the samples show that one."""
    worse = {(change.kind, change.name) for change in regressions}
    classes = [number for number, name in new.classes.items() if (CLASS, name.shown) in worse] or None
    masks = [new.mask_of(name) for name in new.slices if (SLICE, name) in worse]
    mask = np.any(masks, axis=0) if masks else None
    before = _errors(old, mask, classes)
    after = _errors(new, mask, classes)
    if before is None or after is None:
        return []
    harm = after - before
    numbers = [number for number in np.argsort(-harm, kind="stable")[:_MOST].tolist() if harm[number] > 0]
    return [WorseSample(key=new.keys[n], old=_answers(old, n), new=_answers(new, n)) for n in numbers]


def _errors(card: Scorecard, mask: Array | None, classes: list[int] | None) -> Array | None:
    """By the last figure that has any: a detector's F1 counts both what it misses and what it makes up."""
    for figure in reversed(card.figures):
        errors = figure.measure.only(mask, classes).errors(card.samples, figure.higher_is_better)
        if errors is not None:
            return errors
    return None


def _answers(card: Scorecard, number: int) -> Answers:
    own = card.of_samples([number])
    values = {each.name: float(each.measure.mean(once_each(1))[0]) for each in own.figures}
    best = own.boxes[np.argsort(-own.boxes["score"], kind="stable")[:_MOST_BOXES]]
    boxes = [
        Box(
            name=card.classes[category].shown,
            category=category,
            score=round(score, 3),
            corners=tuple(np.asarray(corners, float).clip(0, 1).round(3).tolist()),
        )
        for _, category, score, corners in best.tolist()
    ]
    return Answers(values={name: round(x, 4) for name, x in values.items() if np.isfinite(x)}, boxes=boxes)
