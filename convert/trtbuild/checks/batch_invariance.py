"""Batch invariance: a sample's answer is its own, whatever shares its batch."""

import numpy as np

from ..board.base.check import Check, result, skipped
from ..board.results.compare import TOLERANCES, Comparison
from ..recipe.profiles import profile_points
from ..store.journal import progress
from .samples import Feed, Sample
from .subject import Subject

_DISTINCT = 3


def shuffled(count: int, size: int) -> list[int]:
    """`size` picks from `count` samples, using them all where they fit, and never starting with the first."""
    picks = [(index + 1) % count for index in range(size)]
    return picks[:1] + [int(pick) for pick in np.random.default_rng(size).permutation(picks[1:])]


def check(subject: Subject) -> list[Check]:
    session, samples = subject.reference, subject.samples
    comparison = Comparison(TOLERANCES["fp32"], subject.detect)
    alone: dict[tuple[str, str], Feed] = {}
    sizes: set[int] = set()
    unbatched: set[str] = set()
    for where, shapes in profile_points(subject.profiles):
        progress(f"batch invariance at {where}")
        size = samples.batch_size(shapes)
        chosen = samples.distinct(shapes, min(size, _DISTINCT))
        # An input with no batch axis is one value for the whole batch.
        shared = {name: value for name, value in chosen[0].feed.items() if name not in samples.batched}
        batch = [Sample(chosen[pick].name, chosen[pick].feed | shared) for pick in shuffled(len(chosen), size)]
        together = session.run(samples.stack(batch))  # at size 1 too: it proves that the model takes these shapes
        for row, sample in enumerate(batch):
            key = (sample.name, str([value.shape for value in sample.feed.values()]))
            if key not in alone:
                alone[key] = together if size == 1 else session.run(samples.alone(sample))
            if size > 1:
                rows = [n for n, value in together.items() if value.shape[:1] == (size,) and alone[key][n].ndim]
                unbatched |= together.keys() - rows
                sizes.add(size)
                comparison.add(
                    {name: alone[key][name][:1] for name in rows},
                    {name: together[name][row : row + 1] for name in rows},
                    f"{sample.name} as row {row} of {size}, {where}",
                )
    expected = "the same answer alone and in a batch"
    if comparison.problem:
        fix = (
            "look for a reshape, reduction or training-mode norm across the batch axis; "
            "if the model mixes samples on purpose, set `checks: {skip: [batch-invariance]}`"
        )
        return [result("batch-invariance", "fail", expected, comparison.problem, fix)]
    if unbatched:
        return [skipped("batch-invariance", f"{', '.join(sorted(unbatched))}: no row per sample to compare")]
    if not sizes:
        return [result("batch-invariance", "pass", expected, "every profile runs, and none has a batch above 1")]
    return [result("batch-invariance", "pass", expected, f"batches of {sorted(sizes)}: {comparison.summary()}")]
