"""Turns comparisons into a check. Each point of a profile has its own, so that a good one cannot cover for another."""

from typing import Any, Callable, Dict, List, Mapping, Optional, Tuple

from ..base.check import PASS, Check, result, skipped
from ..differences.tolerance import Tolerance
from .comparison import Comparison, Outputs

SEEDED = "seeded sample"  # how the name of a made-up sample starts
UNSTEADY = "seeded inputs cannot tell whether rounding matters"
UNPROVEN = "seeded inputs cannot show that a lower precision keeps the answers"
ONE_STEP = "one step cannot show that a lower precision keeps the answers of a model with state"
REAL_SAMPLES = "give real `checks.samples`, like those that the model will see"
FEW = 2  # times the allowed loss for a few samples that repeat a check; with coarse rounding, chance is that large


class ParityCheck:
    def __init__(self, tolerance: Tolerance, model: Optional[Mapping[str, Any]] = None) -> None:
        self.tolerance = tolerance
        self._model = model
        self._comparisons: Dict[Tuple[bool, str], Comparison] = {}
        self._names: Dict[Tuple[bool, str], List[str]] = {}

    def add(self, expected: Outputs, actual: Outputs, sample: str, point: str = "", row: str = "") -> float:
        """With no `point`, it is one of all the samples. At a point, there are only a few."""
        key = (sample.startswith(SEEDED), point)
        if key not in self._comparisons:
            tolerance = self.tolerance.times(FEW) if point and self.tolerance.is_coarse else self.tolerance
            self._comparisons[key] = Comparison(tolerance, self._model)
            self._names[key] = []
        self._names[key].append(sample)
        return self._comparisons[key].add(expected, actual, sample + row + (f", {point}" if point else ""))

    @property
    def mismatch(self) -> Optional[str]:
        return next((each.mismatch for each in self._comparisons.values() if each.mismatch), None)

    @property
    def excess(self) -> float:
        """The largest loss, as a multiple of what is allowed."""
        return max([0.0, *(each.loss / each.allowed for each in self._comparisons.values())])

    @property
    def is_seeded(self) -> bool:
        """Whether none of the samples was real."""
        return all(is_seeded for is_seeded, _ in self._comparisons)

    def check(self, check: str, fix: str, may_be_rounding: Callable[[Comparison], bool] = lambda _: False) -> Check:
        """What rounding does to seeded inputs says little about real ones, so that is no failure."""
        keys = sorted(self._comparisons, key=lambda key: key[0])
        if not keys:
            return skipped(check, "there are no samples to compare on")
        task = self._comparisons[keys[0]].task
        expected = task.expectation
        if self.tolerance.error and (self.tolerance.is_own or not task.name):
            expected = f"finite outputs within {self.tolerance.error:g} of their range"
        doubt = None
        for is_seeded, point in keys:
            comparison = self._comparisons[is_seeded, point]
            problem = comparison.problem
            problem = f"{problem} (at {point})" if problem and point not in problem else problem
            if problem and (comparison.mismatch or not is_seeded or not may_be_rounding(comparison)):
                return result(check, "fail", expected, problem, fix)
            if problem and (False, point) not in keys:
                doubt = doubt or f"{UNSTEADY}, so real samples are needed: {problem}"
        if doubt:
            return skipped(check, doubt, REAL_SAMPLES)
        best = [key for key in keys if key[0] == keys[0][0]]
        for key in best:
            if not self._comparisons[key].is_vacuous:
                count = len(set(self._names[key])) if key[1] else len(self._names[key])
                scope = f"{count} {'seeded ' * key[0]}sample{'s' * (count > 1)}"
                return result(check, "pass", expected, f"{scope}: {self._comparisons[key].summary()}")
        fix = REAL_SAMPLES if keys[0][0] else "add `checks.samples` in which the model finds something"
        return skipped(check, f"nothing to compare: {self._comparisons[keys[0]].summary()}", fix)


def unproven(found: Check, fix: str = REAL_SAMPLES, why: str = UNPROVEN) -> Check:
    """What becomes of a lower precision's pass on seeded inputs: real ones may overflow where those do not."""
    if found.status != PASS:
        return found
    return skipped(found.id, f"{why}; they agree on {found.detail}", fix)
