"""Finds where a new model is clearly worse than an old one."""

import math
from collections.abc import Collection, Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..metrics import scorecard_file
from ..metrics.alignment import align
from ..metrics.changes import CLASS, OVERALL, SLICE, Change, worst_first
from ..metrics.measure import once_each
from ..metrics.paired import FALSE_ALARMS, changes_between
from ..metrics.scorecard import Scorecard
from ..tasks.base import HostTask
from .comparison import ReleaseComparison
from .evaluation import Evaluation
from .figures import Figures
from .sample_size import FEWEST_SAMPLES
from .worst_samples import worst_samples

# Of the old value. With enough samples even rounding shows, and that is no regression.
_WHOLE_SHARE = 0.01
_PART_SHARE = 0.05


def compare_releases(
    old: Evaluation,
    new: Evaluation,
    task: HostTask[Any],
    max_regression: float | None = None,
    only: Collection[str] | None = None,
) -> ReleaseComparison:
    """`only` has the keys of the samples that count."""
    if old.card and new.card:
        before = scorecard_file.load(old.card.path, task.own_measures())
        after = scorecard_file.load(new.card.path, task.own_measures())
        if only is not None:
            wanted = set(only)
            after = after.of_samples([number for number, key in enumerate(after.keys) if key in wanted])
        found = compare_cards(before, after, max_regression, new.figures.sample_kind)
        if only is not None and len(only) > after.samples:
            missing = len(only) - after.samples
            found.not_judged.append(f"{missing:,} {found.sample_kind} that the new bundle was not scored on")
    else:
        found = compare_figures(old.figures, new.figures, max_regression)
    found.data_sha256 = new.figures.data.sha256
    found.old_sha256 = old.card.sha256 if old.card else ""
    return found


def compare_cards(
    old: Scorecard, new: Scorecard, max_regression: float | None = None, sample_kind: str = "pictures"
) -> ReleaseComparison:
    first = new.figures[0]
    _require_one_metric(old.figures[0].name, first.name)
    both = align(old, new)
    samples = both.new.samples
    found = ReleaseComparison(
        metric=first.name,
        unit=first.unit,
        higher_is_better=first.higher_is_better,
        samples=samples,
        sample_kind=sample_kind,
    )
    if not samples or 2 * samples < min(old.samples, new.samples):
        found.obstacle = (
            f"the two were scored on different data: {samples:,} {sample_kind} are the same, with their labels"
        )
        return found
    if samples < FEWEST_SAMPLES:
        found.obstacle = f"{samples} {sample_kind} are too few to pass; {FEWEST_SAMPLES} would do"
    if samples < new.samples:
        found.not_judged.append(f"{new.samples - samples:,} {sample_kind} that the old model was not scored on")
    if both.added:
        found.not_judged.append("new classes: " + ", ".join(new.classes[number].shown for number in both.added))
    if len(both.new.figures[0].measure.counts):
        found.changes = changes_between(both.old, both.new).rows
    removed = list(_removed_classes(old, both.removed))
    found.regressions = _in_order(removed + _clearly_worse(found.changes, max_regression), first.name)
    found.changes += removed
    found.worst = worst_samples(both.old, both.new, found.regressions)
    return found


def compare_figures(old: Figures, new: Figures, max_regression: float | None = None) -> ReleaseComparison:
    """For a bundle that keeps no figures for each sample. Without pairing, only a large loss is clear."""
    _require_one_metric(old.metric, new.metric)
    found = ReleaseComparison(metric=new.metric, samples=new.samples, sample_kind=new.sample_kind, is_paired=False)
    if old.data.sha256 != new.data.sha256:
        found.obstacle = "a bundle keeps no figures for each sample, and the two were scored on different data"
        return found
    if new.samples < FEWEST_SAMPLES:
        found.obstacle = f"{new.samples} {new.sample_kind} are too few to pass; {FEWEST_SAMPLES} would do"
    classes = [each for each in old.classes if each.count]
    by_name = {each.name.casefold(): each.value for each in new.classes}
    by_index = {each.index: each.value for each in new.classes if each.count}
    if [(each.index, each.count) for each in classes] != [(x.index, x.count) for x in new.classes if x.count]:
        by_index = {}  # the two number their classes differently
    normal = NormalDist().inv_cdf(1 - FALSE_ALARMS / (len(classes) + 1))

    def unpaired(kind: str, name: str, labelled: int, before: float, after: float) -> Change:
        """As if each value were a share of independent trials, of which a sample gives at most one."""
        trials = min(labelled, new.samples)
        shares = [(value * trials + 1) / (trials + 2) for value in (before, after)]
        reach = normal * math.sqrt(sum(share * (1 - share) for share in shares) / trials)
        drop = round(before - after, 6)
        return Change(
            kind=kind,
            name=name,
            metric=new.metric,
            samples=trials,
            labelled=labelled,
            old=before,
            new=after,
            drop=drop,
            interval=(round(max(drop - reach, -1), 6), round(min(drop + reach, 1), 6)),
        )

    found.changes = [unpaired(OVERALL, OVERALL, sum(each.count for each in classes), old.value, new.value)]
    for each in classes:
        value = by_name.get(each.name.casefold(), by_index.get(each.index, 0.0))
        found.changes.append(unpaired(CLASS, each.name, each.count, each.value, value))
    found.regressions = _in_order(_clearly_worse(found.changes, max_regression), new.metric)
    found.not_judged = ["sizes, slices, precision, recall and small losses, as a bundle keeps only its class figures"]
    if doubtful := [each for each in found.changes if _is_doubtful(each, max_regression)]:
        texts = [f"{each.title} {each.old:.3f} to {each.new:.3f}" for each in worst_first(doubtful)[:3]]
        found.obstacle = f"only figures for each sample could tell whether this is chance: {', '.join(texts)}"
    return found


def _require_one_metric(old: str, new: str) -> None:
    if old != new:
        raise UsageError(
            "the two models are scored by different metrics", [("old", old), ("new", new)], "compare models of one task"
        )


def _allowed(change: Change, max_regression: float | None) -> float:
    if change.kind in (OVERALL, SLICE):
        return _WHOLE_SHARE * abs(change.old) if max_regression is None else max_regression
    return max(_PART_SHARE * abs(change.old), max_regression or 0)


def _clearly_worse(changes: list[Change], max_regression: float | None) -> list[Change]:
    return [change for change in changes if change.exceeds(_allowed(change, max_regression))]


def _is_doubtful(change: Change, max_regression: float | None) -> bool:
    """A loss that pairing would probably confirm, and that therefore must not pass without it."""
    if change.kind == OVERALL:
        return change.drop > max(_PART_SHARE * change.old, max_regression or 0)
    return change.drop > max(change.old / 2, max_regression or 0) and change.drop * change.samples >= 2


def _in_order(regressions: list[Change], metric: str) -> list[Change]:
    return sorted(worst_first(regressions), key=lambda change: change.metric != metric)


def _removed_classes(old: Scorecard, numbers: list[int]) -> Iterator[Change]:
    """A class that the new model no longer has needs no statistics."""
    first = old.figures[0]
    for each in first.measure.only(classes=numbers).by_class(once_each(old.samples)):
        value = round(float(each.values[0]), 6)
        counts = first.measure.only(classes=[each.category]).counts
        if value > 0 and first.higher_is_better:
            yield Change(
                kind=CLASS,
                name=old.classes[each.category].shown,
                metric=first.name,
                samples=len(np.unique(counts["sample"])),
                labelled=each.labelled,
                old=value,
                new=0.0,
                drop=value,
            )
