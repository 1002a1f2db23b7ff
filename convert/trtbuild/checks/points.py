"""Batches for each profile's min, opt and max, of real samples wherever they can be had."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..board.base.limits import excess
from ..recipe.profiles import Profiles, profile_points
from .samples import Feed, Sample, Samples, Shapes

_DISTINCT = 3


@dataclass(frozen=True)
class Batch:
    where: str
    rows: list[Sample]
    feed: Feed

    @property
    def name(self) -> str:
        return self.rows[0].name + (f" in a batch of {len(self.rows)}" if self.where and self.rows[1:] else "")

    @property
    def seeded(self) -> bool:
        return all(sample.seeded for sample in self.rows)

    def split(self, *answers: Feed) -> Iterator[tuple[str, list[Feed]]]:
        """Each different sample's rows of the answers, so that one tie counts once. Without rows, the whole."""
        size = len(self.rows)
        if size == 1 or any(value.shape[:1] != (size,) for answer in answers for value in answer.values()):
            yield self.name, list(answers)
            return
        for name, row in {sample.name: row for row, sample in enumerate(self.rows)}.items():
            yield name, [{key: value[row : row + 1] for key, value in answer.items()} for answer in answers]


def shuffled(count: int, size: int) -> list[int]:
    """`size` picks from `count` samples, using them all where they fit, and never starting with the first."""
    picks = [(index + 1) % count for index in range(size)]
    return picks[:1] + [int(pick) for pick in np.random.default_rng(size).permutation(picks[1:])]


def samples_at(samples: Samples, shapes: Shapes, count: int) -> list[Sample]:
    """Different samples that can share a batch. Arrays of another size are repeated or cut to fit."""
    chosen = samples.distinct(shapes, count)
    real = [sample for sample in chosen if not sample.seeded]
    if samples.files and len(real) < len(chosen):
        like = chosen[0].feed
        others = (sample for sample in samples.stream(shapes, 0) if _needs_stretching(sample, like))
        stretched = [_stretched(sample, like) for sample in itertools.islice(others, len(chosen) - len(real))]
        chosen[len(real) : len(real) + len(stretched)] = stretched
    # An input with no batch axis is one value for the whole batch.
    shared = {name: x for name, x in chosen[0].feed.items() if samples.batched and name not in samples.batched}
    return [Sample(sample.name, sample.feed | shared) for sample in chosen]


def _needs_stretching(sample: Sample, like: Feed) -> bool:
    is_possible = all(sample.feed[name].ndim == x.ndim and sample.feed[name].size for name, x in like.items())
    return is_possible and shapes_of(sample.feed) != shapes_of(like)


def _stretched(sample: Sample, like: Feed) -> Sample:
    feed = {
        name: np.asarray(x[np.ix_(*(np.arange(new) % old for new, old in zip(like[name].shape, x.shape, strict=True)))])
        for name, x in sample.feed.items()
    }
    return Sample(f"{sample.name} resized", feed)


def batch_at(samples: Samples, where: str, shapes: Shapes) -> Batch:
    size = samples.batch_size(shapes)
    chosen = samples_at(samples, shapes, min(size, _DISTINCT))
    rows = [chosen[pick] for pick in shuffled(len(chosen), size)]
    return Batch(where, rows, samples.stack(rows))


def batches_at(samples: Samples, where: str, shapes: Shapes) -> list[Batch]:
    """Enough of them to hold a few different samples."""
    if samples.batch_size(shapes) > 1:
        return [batch_at(samples, where, shapes)]
    return [Batch(where, [sample], sample.feed) for sample in samples_at(samples, shapes, _DISTINCT)]


def other_batches(samples: Samples, profiles: Profiles, done: list[Shapes]) -> Iterator[Batch]:
    """For each point whose shapes are not among those `done`."""
    for where, shapes in profile_points(profiles):
        if shapes not in done and not any(excess(name, 4 * int(np.prod(shape)), 4) for name, shape in shapes.items()):
            yield from batches_at(samples, where, shapes)


def shapes_of(feed: Feed) -> Shapes:
    return {name: list(value.shape) for name, value in feed.items()}
