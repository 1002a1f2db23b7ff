"""Batch invariance: a sample's answer is its own, whatever shares its batch."""

from dataclasses import replace

import numpy as np

from ..board.base.check import Check, result
from ..board.differences.tolerance import TOLERANCES
from ..board.parity.comparison import Comparison
from ..board.tasks.registry import open_task
from ..graph.constants import Array
from ..recipe.profiles import profile_points
from ..store.journal import progress
from .points import batch_at
from .samples import Feed, Samples
from .subject import Subject, undecided

_CHECK = "batch-invariance"
_EXPECTED = "the same answer alone and in a batch"
_FIX = (
    "look for a reshape, reduction or training-mode norm across the batch axis; "
    "if the model mixes samples on purpose, or its first axis counts something else, "
    "set `checks: {skip: [batch-invariance]}`"
)


def check(subject: Subject) -> list[Check]:
    session = subject.edited
    samples = replace(subject.samples, has_batch=True)  # a fault must not pass for a model that has no batch
    has_order = open_task(subject.model).has_ranked_results
    plain = Comparison(TOLERANCES["fp32"])
    comparison = Comparison(plain.tolerance, subject.model) if has_order else plain
    alone: dict[tuple[str, str], Feed] = {}
    sizes: set[int] = set()
    rowless: dict[str, str] = {}
    for where, shapes in profile_points(subject.profiles):
        progress(f"batch invariance at {where}")
        batch = batch_at(samples, where, shapes)
        together = session.run(batch.feed)  # at size 1 too: the model must take these shapes
        size = len(batch.rows)
        singles = []
        compared = set()
        for row, sample in enumerate(batch.rows if size > 1 else ()):
            key = (sample.name, str([value.shape for value in sample.feed.values()]))
            if key not in alone:
                alone[key] = session.run(samples.alone(sample))
            singles.append(alone[key])
            rows = [name for name, value in together.items() if _has_rows(value, alone[key][name], size, samples)]
            rowless |= {
                name: f"{list(y.shape)} for a batch of {size}" for name, y in together.items() if name not in rows
            }
            sizes.add(size)
            if not rowless.keys().isdisjoint(subject.raw_outputs):  # a rig's head may give a row for each view
                comparison = plain
            own = {name: together[name][row : row + 1] for name in rows}
            if (answer := (sample.name, *(hash(y.tobytes()) for y in own.values()))) not in compared:
                compared.add(answer)
                wanted = {name: alone[key][name][:1] for name in rows}
                comparison.add(wanted, own, f"{sample.name} as row {row} of {size}, {where}")
        if size > samples.least_rows:
            for name in (name for name in rowless if _has_lost_samples(name, together, singles)):
                actual = f"'{name}' has no row for each sample: it is {rowless[name]}, as for one sample ({where})"
                return [result(_CHECK, "fail", _EXPECTED, actual, _FIX)]
    if comparison.problem:
        return [result(_CHECK, "fail", _EXPECTED, comparison.problem, _FIX)]
    if rowless:
        found = ", ".join(f"'{name}' is {shape}" for name, shape in rowless.items())
        fix = "put the batch first in each output, or set `checks: {skip: [batch-invariance]}`"
        return [undecided(_CHECK, f"there is no row for each sample to compare: {found}", fix)]
    if not sizes:
        return [result(_CHECK, "pass", _EXPECTED, "every profile runs, and none has a batch above 1")]
    if comparison.is_vacuous and comparison.task.name:  # the raw outputs are compared all the same
        return [result(_CHECK, "pass", _EXPECTED, f"batches of {sorted(sizes)}: the raw outputs agree")]
    return [result(_CHECK, "pass", _EXPECTED, f"batches of {sorted(sizes)}: {comparison.summary()}")]


def _has_rows(together: Array, alone: Array, size: int, samples: Samples) -> bool:
    """A first axis may have the batch's size by chance, and then has it for one sample too."""
    return together.shape[:1] == (size,) and alone.shape[:1] == (samples.least_rows,)


def _has_lost_samples(name: str, together: Feed, singles: list[Feed]) -> bool:
    """The output depends on the sample, and yet does not grow with their number."""
    values = [single[name] for single in singles]
    is_same_shape = all(value.shape == together[name].shape for value in values)
    return is_same_shape and not all(np.array_equal(value, values[0]) for value in values)
