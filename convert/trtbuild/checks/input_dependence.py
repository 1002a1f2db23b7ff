"""Input dependence: different samples get different answers."""

import numpy as np

from ..board.base.check import Check, result, skipped
from ..board.results.detections import ALL_OUTPUTS
from .subject import Subject


def check(subject: Subject) -> list[Check]:
    """A class number, or finding nothing, may well be the same for all."""
    samples = subject.samples
    answers = [subject.reference.run(samples.alone(sample)) for sample in samples.distinct(subject.usual_shapes, 2)]
    if len(answers) < 2:
        return [skipped("input-dependence", "there are no two different samples")]
    names = [name for name in answers[0] if not (subject.detect and name in ALL_OUTPUTS)]
    floats = [name for name in names if answers[0][name].dtype.kind == "f"]
    constant = [n for n in floats or names if all(np.array_equal(answers[0][n], other[n]) for other in answers[1:])]
    expected = "outputs that change with the input"
    if constant and (floats or constant == names):
        fix = (
            "the export may have frozen an input, or the weights are zero; give real `checks.samples`, "
            "or if an output is constant on purpose, set `checks: {skip: [input-dependence]}`"
        )
        actual = f"{', '.join(constant)}: the same for {len(answers)} different samples"
        return [result("input-dependence", "fail", expected, actual, fix)]
    return [result("input-dependence", "pass", expected, f"{len(answers)} samples give different answers")]
