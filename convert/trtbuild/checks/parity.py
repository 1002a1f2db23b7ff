"""Parity: the graph that goes to TensorRT gives the answers of the FP32 one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..board.base.check import Check, result
from ..board.results.compare import Comparison, Tolerance
from .samples import Feed

Run = Callable[[Feed], Feed]


def check_parity(
    check: str,
    cases: Iterable[tuple[str, Feed, Feed]],
    run: Run,
    tolerance: Tolerance,
    detect: Mapping[str, Any] | None,
    fix: str,
    locate: Callable[[Feed], str | None] = lambda feed: None,
) -> Check:
    """Each case is a name, inputs and the expected outputs. `locate` names the tensor where a failure starts."""
    comparison = Comparison(tolerance, detect)
    expected = f"finite outputs within {tolerance.error:g} of their range"
    count = 0
    for name, feed, wanted in cases:
        count += 1
        comparison.add(wanted, run(feed), name)
        if comparison.mismatch:
            origin = locate(feed)
            where = f"; the first tensor that diverges is {origin}" if origin else ""
            return result(check, "fail", expected, comparison.mismatch + where, fix)
    if comparison.problem:
        return result(check, "fail", expected, comparison.problem, fix)
    return result(check, "pass", expected, f"{count} samples: {comparison.summary()}")
