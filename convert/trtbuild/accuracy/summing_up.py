"""From what the metrics noted of each sample to a scorecard, and from that to its score."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..board.base.errors import UsageError
from ..datasets.classes import IGNORED
from ..datasets.dataset import Item
from ..metrics.changes import SLICE
from ..metrics.figure import Figure, Subset
from ..metrics.measure import Measure, once_each
from ..metrics.metric import Metric
from ..metrics.scorecard import ClassName, Scorecard
from .records import ClassScore, PartScore, Score
from .sample_keys import keys_of


def scorecard_of(metrics: Sequence[Metric], items: Sequence[Item]) -> Scorecard:
    """There is one metric for each data set, as each numbers its classes in its own way."""
    figures = _joined_figures(metrics)
    subsets: dict[tuple[str, str], list[Measure]] = defaultdict(list)
    classes: dict[int, ClassName] = {}
    for metric in metrics:
        for subset in metric.subsets():
            subsets[subset.kind, subset.name].append(subset.measure)
    lined_up = {index for metric in metrics for index in metric.classes.values() if index != IGNORED}
    for category in sorted(lined_up.union(figures[0].measure.counts["category"].tolist())):
        knowing = [metric for metric in metrics if category in metric.classes.values()] or metrics
        if knowing[0].has_classes:
            classes[category] = ClassName(knowing[0].name_of(category), knowing[0].key_of(category))
    slices: dict[str, list[int]] = defaultdict(list)
    for number, item in enumerate(items):
        for name in dict.fromkeys(item.slices):
            slices[name].append(number)
    return Scorecard(
        keys=keys_of(items, metrics[0].data.class_map),
        figures=figures,
        classes=classes,
        subsets=[Subset(*title, first.joined(others)) for title, (first, *others) in subsets.items()],
        slices=dict(sorted(slices.items())),
        boxes=np.concatenate([metric.boxes() for metric in metrics]),
    )


def _joined_figures(metrics: Sequence[Metric]) -> list[Figure]:
    first, *others = [{figure.name: figure for figure in metric.figures()} for metric in metrics]
    for metric, figures in zip(metrics[1:], others, strict=True):
        if list(figures) != list(first):
            found = [(str(metrics[0].data.place), next(iter(first))), (str(metric.data.place), next(iter(figures)))]
            raise UsageError("the slices of `accuracy.data` give different metrics", found, "label them alike")
    return [
        figure._replace(measure=figure.measure.joined([each[name].measure for each in others]))
        for name, figure in first.items()
    ]


def score_of(card: Scorecard, sample_kind: str, unscored: Sequence[str]) -> Score:
    """A figure or part that has no value, for lack of labels, is left out."""
    weights = once_each(card.samples)
    first = card.figures[0]
    values = {each.name: float(each.measure.mean(weights)[0]) for each in card.figures}
    measures = [*card.subsets, *(Subset(SLICE, name, first.measure.only(card.mask_of(name))) for name in card.slices)]
    parts = [
        PartScore(kind, name, len(np.unique(measure.counts["sample"])), float(measure.mean(weights)[0]))
        for kind, name, measure in measures
    ]
    classes = [
        ClassScore(each.category, card.classes[each.category].shown, each.labelled, float(each.values[0]))
        for each in first.measure.by_class(weights)
        if each.category in card.classes
    ]
    return Score(
        metric=first.name,
        metrics={name: value for name, value in values.items() if not np.isnan(value)},
        classes=[each for each in classes if not np.isnan(each.value)],
        samples=card.samples,
        unscored=list(unscored),
        unit=first.unit,
        higher_is_better=first.higher_is_better,
        parts=[each for each in parts if not np.isnan(each.value)],
        sample_kind=sample_kind,
    )
