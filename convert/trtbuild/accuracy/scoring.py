"""Streams a data set's pictures through a model, wherever it runs, and scores its final results."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..board.results.raw import final_results
from ..pictures import Placement, open_picture
from ..pictures.rig import Arrays, Rig
from ..store.journal import SCORED, progress
from .data.dataset import Item
from .measures import Measure, once_each
from .objects import Objects
from .pixels import Pixels
from .records import MEASURE, ClassScore, Score, Trial
from .tally import Answer, Tally
from .top import Top

Results = Mapping[str, Any]
Predict = Callable[[Iterator[Arrays]], Iterable[Results]]  # the final results of each feed; it may read ahead

DECODING = {"score": 0.001}  # where the engine leaves it to us. mAP counts every guess.

_TALLIES: dict[str, type[Tally]] = {"classify": Top, "semantic": Pixels}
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


def score(trial: Trial, run: Callable[[Arrays], Results], limit: int | None = None) -> Scored:
    """`run` gives the graph's own outputs. With `limit`, only that many pictures count, from all over the data."""
    return score_results(trial, lambda feeds: (final_results(run(x), trial.model, DECODING) for x in feeds), limit)


def score_results(trial: Trial, predict: Predict, limit: int | None = None) -> Scored:
    items = trial.data.items
    if limit and limit < len(items):
        items = [items[number * len(items) // limit] for number in range(limit)]
    tally, told = _TALLIES.get(trial.task, Objects)(trial), time.monotonic()
    for answer in _answers(trial, items, predict):
        tally.add(answer)
        if time.monotonic() - told > _SECONDS_BETWEEN_NEWS or answer.number + 1 == len(items):
            told = time.monotonic()
            progress(f"{SCORED}{answer.number + 1:,} of {len(items):,} pictures")
    trial.require_unchanged()
    metrics, weights = list(tally.metrics()), once_each(len(items))
    values = {each.name: float(each.measure.mean(weights, each.overlaps)[0]) for each in metrics}
    first = metrics[0]
    if np.isnan(values[first.name]):
        raise UsageError(
            f"no labels that count for {first.name} found in {trial.data.place}", fix="label more pictures"
        )
    classes = [ClassScore(n, tally.name_of(n), count, float(x[0])) for n, count, x in first.measure.by_class(weights)]
    return Scored(Score(first.name, values, classes, len(items), unscored=tally.unscored), first.measure)


def _answers(trial: Trial, items: Sequence[Item], predict: Predict) -> Iterator[Answer]:
    """A model that takes no batch of one gets as many pictures as it needs. Every camera of a rig sees the same."""
    ranges = trial.profile["shapes"]
    rig = Rig(trial.inputs, trial.outputs, trial.model, {name: each["opt"] for name, each in ranges.items()})
    if rig.others or not rig.count:
        fix = "give the other inputs fixed values in a pass, or name the pictures in `image.inputs`"
        raise UsageError(
            f"this model cannot be scored on pictures alone: it also takes {', '.join(rig.others)}", fix=fix
        )
    batch = ranges[rig.batched[0]]["min"][0] if rig.batched else 1
    waiting: deque[list[tuple[int, Placement]]] = deque()

    def feeds() -> Iterator[Arrays]:
        for start in range(0, len(items), batch):
            made = [rig.feed([open_picture(item.picture)] * rig.count) for item in items[start : start + batch]]
            waiting.append(list(enumerate((placement for _, placement in made), start)))
            rows = [feed for feed, _ in made + made[-1:] * (batch - len(made))]
            yield {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    for results in predict(feeds()):
        for row, (number, placement) in enumerate(waiting.popleft()):
            own = {name: x[row * len(x) // batch :][:1] if np.ndim(x) else x for name, x in results.items()}
            yield Answer(number, items[number], own, placement)
