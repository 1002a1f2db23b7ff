"""Batch invariance and input dependence: a sample's answer is its own, whatever shares its batch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..board.base.check import Check, result, skipped
from ..board.results.compare import TOLERANCES, Comparison
from ..board.results.detections import ALL_OUTPUTS
from ..graph.session import Session
from ..recipe.profiles import Profiles, profile_points
from .samples import Feed, Sample, Samples

_DISTINCT = 3


def shuffled(count: int, size: int) -> list[int]:
    """`size` picks from `count` samples, using them all where they fit, and never starting with the first."""
    picks = [(index + 1) % count for index in range(size)]
    return picks[:1] + [int(pick) for pick in np.random.default_rng(size).permutation(picks[1:])]


def check_batch_invariance(
    session: Session,
    samples: Samples,
    profiles: Profiles,
    detect: Mapping[str, Any] | None,
    progress: Callable[[str], None],
) -> Check:
    comparison = Comparison(TOLERANCES["fp32"], detect)
    alone: dict[tuple[str, str], Feed] = {}
    sizes: set[int] = set()
    unbatched: set[str] = set()
    for where, shapes in profile_points(profiles):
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
        return result("batch-invariance", "fail", expected, comparison.problem, fix)
    if unbatched:
        return skipped("batch-invariance", f"{', '.join(sorted(unbatched))}: no row per sample to compare")
    if not sizes:
        return result("batch-invariance", "pass", expected, "every profile runs, and none has a batch above 1")
    return result("batch-invariance", "pass", expected, f"batches of {sorted(sizes)}: {comparison.summary()}")


def check_input_dependence(answers: list[Feed], is_detector: bool) -> Check:
    """`answers` are those to different samples. A class number, or finding nothing, may well be the same for all."""
    if len(answers) < 2:
        return skipped("input-dependence", "there are no two different samples")
    names = [name for name in answers[0] if not (is_detector and name in ALL_OUTPUTS)]
    floats = [name for name in names if answers[0][name].dtype.kind == "f"]
    constant = [n for n in floats or names if all(np.array_equal(answers[0][n], other[n]) for other in answers[1:])]
    expected = "outputs that change with the input"
    if constant and (floats or constant == names):
        fix = (
            "the export may have frozen an input, or the weights are zero; give real `checks.samples`, "
            "or if an output is constant on purpose, set `checks: {skip: [input-dependence]}`"
        )
        actual = f"{', '.join(constant)}: the same for {len(answers)} different samples"
        return result("input-dependence", "fail", expected, actual, fix)
    return result("input-dependence", "pass", expected, f"{len(answers)} samples give different answers")
