"""A paired bootstrap of two scorecards: both models are scored on the same resamples, overall and part by part.

Of sound pairs of models, `FALSE_ALARMS` may show a clear drop somewhere. Half of that goes to the overall figures,
and the parts share the rest equally (Bonferroni). It is seeded, so one pair always gets one verdict.
"""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .changes import CLASS, OVERALL, SLICE, Change, Changes
from .figure import Figure
from .lost_hits import LostHits
from .measure import Array, Measure
from .scorecard import Scorecard

FALSE_ALARMS = 0.01

_RESAMPLES = 400
_FEWEST_SAMPLES = 5  # below this, resamples say nothing of the spread
_PLACES = 6


class _Part(NamedTuple):
    kind: str
    name: str
    counts: Array  # its rows of the old measure's
    old: Array  # on the data itself, and then in each resample
    new: Array
    losses: LostHits | None


def changes_between(old: Scorecard, new: Scorecard) -> Changes:
    """The two must be of the same samples, figures and class numbers: see `alignment.align`."""
    weights = _resamples(new.samples)
    parts = [
        (after, part)
        for before, after in zip(old.figures, new.figures, strict=True)
        for part in _parts(before, after, old, new, weights)
        if np.isfinite(part.old[0]) and np.isfinite(part.new[0])
    ]
    first = new.figures[0]
    judged = [part.kind == OVERALL for figure, part in parts if figure is first or figure.role == "judged"]
    rows = []
    for figure, part in parts:
        rivals = max(judged.count(part.kind == OVERALL), 1)
        rows.append(_change(figure, part, FALSE_ALARMS / 2 / rivals, figure is first or figure.role == "judged"))
    low, high = np.nanpercentile(_drops(first, parts[0][1])[1:], (2.5, 97.5))
    return Changes(interval=(_rounded(low), _rounded(high)), rows=rows)


def _resamples(samples: int) -> Array:
    random = np.random.default_rng(0)
    weights = np.ones((1 + _RESAMPLES, samples), np.uint8)
    for row in weights[1:]:
        row[:] = np.bincount(random.integers(samples, size=samples), minlength=samples)
    return weights


def _parts(before: Figure, after: Figure, old: Scorecard, new: Scorecard, weights: Array) -> Iterator[_Part]:
    def part(kind: str, name: str, first: Measure, second: Measure, losses: LostHits | None) -> _Part:
        return _Part(kind, name, first.counts, first.mean(weights), second.mean(weights), losses)

    counts = before.measure.counts
    losses = LostHits.between(before.measure, after.measure)
    old_classes = {each.category: each for each in before.measure.by_class(weights)}
    new_classes = {each.category: each for each in after.measure.by_class(weights)}
    old_mean = before.measure.mean(weights, old_classes.values())
    new_mean = after.measure.mean(weights, new_classes.values())
    yield _Part(OVERALL, OVERALL, counts, old_mean, new_mean, losses)
    for category, name in new.classes.items():
        if category in old_classes and category in new_classes and old_classes[category].labelled:
            yield _Part(
                CLASS,
                name.shown,
                counts[counts["category"] == category],
                old_classes[category].values,
                new_classes[category].values,
                losses and losses.in_class(category),
            )
    if after is new.figures[0]:
        for first, second in zip(old.subsets, new.subsets, strict=True):
            own = LostHits.between(first.measure, second.measure)
            yield part(second.kind, second.name, first.measure, second.measure, own and own.as_part_of(losses))
    for slice_name in new.slices:
        mask = new.mask_of(slice_name)
        within = losses and losses.in_samples(mask)
        yield part(SLICE, slice_name, before.measure.only(mask), after.measure.only(mask), within)


def _drops(figure: Figure, part: _Part) -> Array:
    return np.asarray(part.old - part.new if figure.higher_is_better else part.new - part.old)


def _change(figure: Figure, part: _Part, risk: float, is_judged: bool) -> Change:
    """`risk` is the chance that this part alone may raise a false alarm."""
    drops = _drops(figure, part)
    losses = part.losses
    samples = len(np.unique(part.counts["sample"][part.counts["labelled"] > 0]))
    labelled = int(part.counts["labelled"].sum())
    interval = None
    if samples >= _FEWEST_SAMPLES:
        # Resamples show no spread where every sample changed alike, yet one more could have gone the other way.
        one_hit = 1 / labelled if losses and not figure.unit else 0.0
        spread = math.hypot(np.nanstd(drops[1:]) * math.sqrt(samples / (samples - 1)), one_hit)
        reach = _student_quantile(risk, samples - 1) * spread
        most = 1.0 if figure.higher_is_better and not figure.unit else math.inf
        interval = (_rounded(max(drops[0] - reach, -most)), _rounded(min(drops[0] + reach, most)))
    return Change(
        kind=part.kind,
        name=part.name,
        metric=figure.name,
        samples=samples,
        labelled=labelled,
        old=_rounded(part.old[0]),
        new=_rounded(part.new[0]),
        drop=_rounded(drops[0]),
        interval=interval,
        hits=losses.hits if losses else 0,
        lost=losses.lost if losses else 0,
        is_beyond_chance=losses is not None and part.kind != OVERALL and losses.chance() < risk,
        is_judged=is_judged,
    )


def _student_quantile(tail: float, freedom: int) -> float:
    """From the normal one, in closed form. It is within a few percent from 4 degrees of freedom on."""
    normal = NormalDist().inv_cdf(1 - tail)
    return math.sqrt(freedom * math.expm1(normal**2 * (freedom - 1.5) / (freedom - 1) ** 2))


def _rounded(value: float) -> float:
    return round(float(value), _PLACES) + 0.0
