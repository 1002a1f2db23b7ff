"""Streams a data set's samples through a model, wherever it runs, and scores its final results."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..datasets.dataset import Item
from ..feeds import Feed, Feeder, is_array
from ..metrics.measure import Measure, once_each
from ..metrics.metric import Answer
from ..pictures import sample_groups
from ..pictures.rig import Arrays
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
    """`run` gives the graph's own outputs. With `limit`, only that many samples count, from all over the data."""
    task = spec.task
    return score_results(spec, lambda feeds: (task.board.results(run(x), task.scoring_settings) for x in feeds), limit)


def score_results(spec: EvalSpec, predict: Predict, limit: int | None = None) -> Scored:
    items = spec.data.items
    if limit and limit < len(items):
        items = [items[number * len(items) // limit] for number in range(limit)]
    metric = spec.task.metric(spec.data)
    kind = "samples" if is_array(items[0].picture) else "pictures"
    reported = time.monotonic()
    for answer in _answers(spec, items, predict):
        metric.add(answer)
        if time.monotonic() - reported > _SECONDS_BETWEEN_NEWS or answer.number + 1 == len(items):
            reported = time.monotonic()
            progress(f"{SCORED}{answer.number + 1:,} of {len(items):,} {kind}")
    spec.require_unchanged()
    figures = list(metric.figures())
    weights = once_each(len(items))
    values = {each.name: float(each.measure.mean(weights, each.overlaps)[0]) for each in figures}
    first = figures[0]
    if np.isnan(values[first.name]):
        raise UsageError(f"no labels that count for {first.name} found in {spec.data.place}", fix=f"label more {kind}")
    classes = [ClassScore(n, metric.name_of(n), count, float(x[0])) for n, count, x in first.measure.by_class(weights)]
    found = Score(first.name, values, classes, len(items), None, metric.unscored, first.unit, first.higher_is_better)
    return Scored(found, first.measure)


def _answers(spec: EvalSpec, items: Sequence[Item], predict: Predict) -> Iterator[Answer]:
    """A model that takes no batch of one gets as many samples as it needs."""
    feeder = _feeder(spec)
    rig = feeder.rig
    batch = feeder.batch
    # Arrays may differ in shape, and in an input that has no batch axis.
    can_share_batch = not rig.others and not any(is_array(item.picture) for item in items)
    step = batch if can_share_batch else 1
    files = [_files_of(item, feeder) for item in items]
    waiting: deque[list[tuple[int, Feed]]] = deque()

    def batches() -> Iterator[Arrays]:
        for start in range(0, len(items), step):
            feeds = [_one_sample(sample_files, feeder) for sample_files in files[start : start + step]]
            waiting.append(list(enumerate(feeds, start)))
            rows = [feed.arrays for feed in feeds + feeds[-1:] * (batch - len(feeds))]
            stacked = {name: np.concatenate([row[name] for row in rows]) for name in rig.batched}
            yield feeder.checked(rows[0] | stacked)

    for results in predict(batches()):
        for row, (number, feed) in enumerate(waiting.popleft()):
            own = {name: x[row * len(x) // batch :][:1] if np.ndim(x) else x for name, x in results.items()}
            yield Answer(number, items[number], own, feed.placement, feed.arrays)


def _feeder(spec: EvalSpec) -> Feeder:
    sides = {"input": spec.inputs, "output": spec.outputs}
    tensors = [{**tensor, "mode": mode} for mode, side in sides.items() for tensor in side]
    profile = {"name": "default", **spec.profile}
    feeder = Feeder({"engine": {"tensors": tensors, "profiles": [profile]}, "model": spec.model}, profile["name"], warn)
    feeder.expect([item.picture for item in spec.data.items])
    return feeder


def _files_of(item: Item, feeder: Feeder) -> list[Path]:
    """Those that the data's digest does not cover are noted, so that a change to one is scored again."""
    rig = feeder.rig
    if item.partners or is_array(item.picture) or not rig.count:
        files = [item.picture, *item.partners]
    else:
        files = sample_groups.with_partners(item.picture, rig.views)
    beside = feeder.arrays_beside(files)
    if rig.others and rig.count and not beside and not is_array(item.picture):
        raise UsageError(
            f"this model cannot be scored on pictures alone: it also takes {', '.join(rig.others)}",
            fix=f"save those arrays beside each picture, as {item.picture.stem}.npz, or name them in `image.inputs`",
        )
    for path in filter(None, [*files[1 + len(item.partners) :], beside]):
        note_read(str(path.absolute()))
    return files


def _one_sample(files: Sequence[Path], feeder: Feeder) -> Feed:
    feed = feeder.read_sample(files)
    if feed.rows != 1:
        raise UsageError(f"{files[0]} holds {feed.rows} samples, and has one label", fix="save one sample in each file")
    return feed
