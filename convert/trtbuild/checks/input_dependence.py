"""Input dependence: different samples get different answers."""

from collections.abc import Iterator

import numpy as np

from ..board.base.check import Check, result, skipped
from ..board.parity.check import REAL_SAMPLES
from ..board.tasks.registry import open_task
from .samples import Sample
from .subject import Subject, undecided

_CHECK = "input-dependence"
_EXPECTED = "outputs that change with the input"
_MOST = 16  # samples, of which the first two mostly settle it


def check(subject: Subject) -> list[Check]:
    """A class number, or finding nothing, may well be the same for all. So only a float output can fail."""
    samples = subject.samples
    shapes = subject.usual_shapes
    first, *others = samples.distinct(shapes, 2)
    if not others:
        return [skipped(_CHECK, "there are no two different samples")]
    answer = subject.edited.run(samples.alone(first))
    unjudged = {*open_task(subject.model).final_outputs, *samples.state.values()}
    names = [name for name in answer if name not in unjudged]
    floats = [name for name in names if answer[name].dtype.kind == "f"]
    constant = floats or names
    tried = [first.seeded]

    def more() -> Iterator[Sample]:
        yield from others
        yield from samples.distinct(shapes, _MOST)[2:]

    for sample in more():
        other = subject.edited.run(samples.alone(sample))
        constant = [name for name in constant if np.array_equal(answer[name], other[name])]
        tried.append(sample.seeded)
        if not constant or (not floats and constant != names):
            return [result(_CHECK, "pass", _EXPECTED, f"{len(tried)} samples give different answers")]
    listed = ", ".join(constant)
    real = tried.count(False)
    if real < 2:
        why = f"{listed}: the same for {len(tried)} seeded inputs, so real samples are needed to tell"
        return [undecided(_CHECK, why, REAL_SAMPLES)]
    if not floats or not any(answer[name].size for name in constant):
        return [undecided(_CHECK, f"{listed}: the same for {real} samples", "add `checks.samples` with other answers")]
    fix = (
        "the export may have frozen an input, or the weights are zero; "
        "if an output is constant on purpose, set `checks: {skip: [input-dependence]}`"
    )
    return [result(_CHECK, "fail", _EXPECTED, f"{listed}: the same for {len(tried)} different samples", fix)]
