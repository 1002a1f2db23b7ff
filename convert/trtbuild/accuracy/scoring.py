"""Streams a data set's pictures through a model, wherever it runs, and scores its final results."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..datasets.dataset import Item
from ..metrics.measure import Measure, once_each
from ..metrics.metric import Answer
from ..pictures import Placement, sample_groups
from ..pictures.files import PictureReader
from ..pictures.rig import Arrays, Rig
from ..store.journal import SCORED, note_read, progress, warn
from .records import MEASURE, ClassScore, EvalSpec, Score

Results = Mapping[str, Any]
Predict = Callable[[Iterator[Arrays]], Iterable[Results]]  # the final results of each feed; it may read ahead

_SECONDS_BETWEEN_NEWS = 3


@dataclass(frozen=True)
class Scored:
    score: Score
    measure: Measure  # of `score.metric`

    @property
    def value(self) -> float:
        return self.score.value

    def save(self, folder: Path) -> Score:
        np.savez(folder / MEASURE, allow_pickle=False, **self.measure.to_arrays())
        return self.score


def score(spec: EvalSpec, run: Callable[[Arrays], Results], limit: int | None = None) -> Scored:
    """`run` gives the graph's own outputs. With `limit`, only that many pictures count, from all over the data."""
    task = spec.task
    return score_results(spec, lambda feeds: (task.board.results(run(x), task.scoring_settings) for x in feeds), limit)


def score_results(spec: EvalSpec, predict: Predict, limit: int | None = None) -> Scored:
    items = spec.data.items
    if limit and limit < len(items):
        items = [items[number * len(items) // limit] for number in range(limit)]
    metric = spec.task.metric(spec.data)
    reported = time.monotonic()
    for answer in _answers(spec, items, predict):
        metric.add(answer)
        if time.monotonic() - reported > _SECONDS_BETWEEN_NEWS or answer.number + 1 == len(items):
            reported = time.monotonic()
            progress(f"{SCORED}{answer.number + 1:,} of {len(items):,} pictures")
    spec.require_unchanged()
    figures = list(metric.figures())
    weights = once_each(len(items))
    values = {each.name: float(each.measure.mean(weights, each.overlaps)[0]) for each in figures}
    first = figures[0]
    if np.isnan(values[first.name]):
        raise UsageError(f"no labels that count for {first.name} found in {spec.data.place}", fix="label more pictures")
    classes = [ClassScore(n, metric.name_of(n), count, float(x[0])) for n, count, x in first.measure.by_class(weights)]
    found = Score(first.name, values, classes, len(items), None, metric.unscored, first.unit, first.higher_is_better)
    return Scored(found, first.measure)


def _answers(spec: EvalSpec, items: Sequence[Item], predict: Predict) -> Iterator[Answer]:
    """A model that takes no batch of one gets as many pictures as it needs."""
    ranges = spec.profile["shapes"]
    rig = Rig(spec.inputs, spec.outputs, spec.model, {name: each["opt"] for name, each in ranges.items()})
    if rig.others or not rig.count:
        fix = "give the other inputs fixed values in a pass, or name the pictures in `image.inputs`"
        raise UsageError(
            f"this model cannot be scored on pictures alone: it also takes {', '.join(rig.others)}", fix=fix
        )
    batch = ranges[rig.batched[0]]["min"][0] if rig.batched else 1
    waiting: deque[list[tuple[int, Placement]]] = deque()

    files = [sample_groups.with_partners(item.picture, rig.views) for item in items]
    for _, *partners in files:
        for partner in partners:
            note_read(str(partner.absolute()))
    reader = PictureReader([item.picture for item in spec.data.items], rig.bits, warn)

    def feeds() -> Iterator[Arrays]:
        for start in range(0, len(items), batch):
            made = [rig.feed(list(map(reader.open, sample_files))) for sample_files in files[start : start + batch]]
            waiting.append(list(enumerate((placement for _, placement in made), start)))
            rows = [feed for feed, _ in made + made[-1:] * (batch - len(made))]
            yield {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    for results in predict(feeds()):
        for row, (number, placement) in enumerate(waiting.popleft()):
            own = {name: x[row * len(x) // batch :][:1] if np.ndim(x) else x for name, x in results.items()}
            yield Answer(number, items[number], own, placement)
