"""Decides whether two sets of outputs do the same job. Needs NumPy."""

from typing import Any, Dict, List, Mapping, Optional, Union

import numpy as np

from .classes import Classes
from .detections import FINAL_OUTPUTS, OUTPUTS, RAW_SUFFIX, task_of
from .lists import are_detections, as_detections
from .objects import Matches
from .ranks import Ranks
from .raw import DEFAULTS, final_results
from .shapes import Objects
from .tensors import Channels, relative_error
from .tolerance import TOLERANCES, Finding, Tolerance, tolerance_for
from .winners import Winners

__all__ = ["TOLERANCES", "Comparison", "Tolerance", "relative_error", "tolerance_for"]

Outputs = Mapping[str, Any]

_GROSS = 16  # times the allowed loss; rounding does not explain that much even of a head's raw outputs


class Comparison:
    """Collects the differences over many runs. `model` is the manifest's, and says what the outputs mean.

    `loss` is 0 for the same results, and estimates how much of the task's metric is lost. Above `allowed`, there is a
    `problem`.
    """

    def __init__(self, tolerance: Tolerance, model: Optional[Mapping[str, Any]] = None) -> None:
        self.tolerance, self.allowed, self._model = tolerance, tolerance.task, model or {}
        self.task = task_of(self._model)
        self.mismatch: Optional[str] = None  # a missing output, another shape or NaN, which no rounding excuses
        head = self._model.get("head") or {}
        self._of_head = head.get("outputs") or ()
        self._sorted_rows = (
            next((tuple(x[:1]) for x in head["shapes"] if x[:1] > [1]), ()) if head.get("sorts_rows") else ()
        )
        self._detect = self._model.get("detect") or DEFAULTS
        self._matches = Matches(tolerance, self._detect, self._label)
        self._masks, self._numbers = Classes(tolerance, self._label), Classes(tolerance)
        self._is_listed = False
        self._ranks: Dict[str, Ranks] = {}
        self._raw: Dict[str, Channels] = {}
        self._tensors: Dict[str, Channels] = {}
        self._winners: Dict[str, Winners] = {}
        self._shares: Dict[str, Finding] = {}  # of whole numbers that differ

    @property
    def loss(self) -> float:
        return 1.0 if self.mismatch else self.allowed * max([0.0, *(one.excess for one in self._findings())])

    @property
    def problem(self) -> Optional[str]:
        failing = [one.text for one in sorted(self._findings(), reverse=True) if one.excess > 1]
        return self.mismatch or "; ".join(failing[:2]) or None

    @property
    def is_vacuous(self) -> bool:
        """A model that finds nothing agrees with any other that finds nothing."""
        return not any(one.is_evidence for one in self._of_task() or self._findings())

    def summary(self) -> str:
        """What agrees, or if it `is_vacuous`, why that says nothing."""
        if self.is_vacuous:
            return "; ".join(one.text for one in self._of_task() or self._findings()) or "there is no output to compare"
        tensors = [one for one in _all(self._tensors) + self._of_raw() if one.is_evidence]
        shown = [*self._of_task(), *self._of_numbers()[:1], *sorted(tensors)[-1:]]
        return "; ".join(one.text for one in shown if one.is_evidence)

    def add(self, expected: Outputs, actual: Outputs, where: str) -> float:
        """Returns about what these outputs alone lose, to rank samples by."""
        if not (self.task or self.tolerance.error or self._tensors) and are_detections(expected):
            self._take_for_detections(expected)
        if self._is_listed and expected.keys() <= actual.keys():
            expected, actual = as_detections(expected, expected), as_detections(actual, expected)
        for name, wanted in expected.items():
            problem = self._misfit(name, wanted, actual.get(name))
            if problem:
                self.mismatch = self.mismatch or f"{problem} ({where})"
                return float("inf")
        excesses = [0.0, *self._add_task(expected, actual, where)]
        for name, wanted in expected.items():
            if not (self._model.get("detect") and name in FINAL_OUTPUTS):
                excesses.append(self._add_tensor(name, wanted, actual[name], where))
        return self.allowed * max(excesses)

    def _take_for_detections(self, expected: Outputs) -> None:
        """A rounding may swap two rows, which says nothing against the objects."""
        self._detect = {**DEFAULTS, "max_detections": list(expected.values())[2].shape[1]}
        self._model, self.task, self._is_listed = {**self._model, "detect": self._detect}, "detect", True
        self._matches = Matches(self.tolerance, self._detect, self._label)

    def _add_tensor(self, name: str, expected: Any, actual: Any, where: str) -> float:
        tolerance, is_raw = self.tolerance, name in self._of_head or name.endswith(RAW_SUFFIX)
        # A model that picks its best rows gives them in another order after any rounding, and some others at the end.
        axes = [axis for axis in (1, 2) if self._sorted_rows and expected.shape[axis : axis + 1] == self._sorted_rows]
        if axes:
            expected, actual = (np.sort(side, axes[0]) for side in (expected, actual))
            tolerance = TOLERANCES["tf32"] if tolerance.error and not tolerance.is_own else tolerance
        elif not is_raw:
            if expected.dtype.kind != "f":
                return self._add_numbers(name, expected, actual, where)
            self._winners.setdefault(name, Winners(name, tolerance)).add(expected, actual, where)
            return self._tensors.setdefault(name, Channels(name, tolerance)).add(expected, actual, where)
        if expected.dtype.kind != "f" or (self.task == "semantic" and not tolerance.error):
            return 0.0
        excess = self._raw.setdefault(name, Channels(name, tolerance)).add(expected, actual, where)
        return excess if self.tolerance.error else 0.0

    def _misfit(self, name: str, expected: Any, actual: Any) -> Optional[str]:
        if actual is None:
            return f"'{name}' is missing"
        if expected.shape != actual.shape:
            return f"'{name}' has shape {list(actual.shape)}, not {list(expected.shape)}"
        if not all(np.isfinite(values).all() for values in (expected, actual)):
            return f"'{name}' holds NaN or infinity"
        is_count = self._model.get("detect") and name == OUTPUTS[0]
        if is_count and not ((actual >= 0) & (actual <= self._detect["max_detections"])).all():
            return f"'{name}' is {actual.ravel().tolist()}"
        return None

    def _label(self, number: int) -> str:
        labels = self._model.get("labels") or ()
        is_named = 0 <= number < len(labels) and not (self.task in ("semantic", "classify") and self._of_head[1:])
        return f"class {number}" + (f" ({labels[number]})" if is_named else "")

    def _add_task(self, expected: Outputs, actual: Outputs, where: str) -> List[float]:
        if not self.task:
            return []
        if self.task == "classify":
            ranks = {name: self._ranks.setdefault(name, Ranks(self.tolerance, self._label)) for name in self._of_head}
            return [each.add(expected[name], actual[name], where) for name, each in ranks.items()]
        wanted, found = final_results(expected, self._model), final_results(actual, self._model)
        if self.task == "semantic":
            return [self._masks.add(name, wanted[name], found[name], where) for name in self._of_head]
        rows = range(len(wanted[OUTPUTS[0]]))
        return [self._matches.add(Objects(wanted, self._model, n), Objects(found, self._model, n), where) for n in rows]

    def _add_numbers(self, name: str, expected: Any, actual: Any, where: str) -> float:
        if self.tolerance.is_own and self.tolerance.error:
            share = relative_error(expected, actual)
            text = f"{share:.2g} of the values of '{name}' differ ({where})" if share else "all whole numbers agree"
            found = Finding(share / self.tolerance.error, text)
            self._shares[name] = max(self._shares.get(name, found), found)
            return found.excess
        return self._numbers.add(name, expected, actual, where)

    def _of_task(self) -> List[Finding]:
        if self.task == "classify":
            return _all(self._ranks)
        return [] if not self.task else self._masks.findings() if self.task == "semantic" else self._matches.findings()

    def _of_numbers(self) -> List[Finding]:
        return self._numbers.findings() + sorted(self._shares.values(), reverse=True)

    def _of_raw(self) -> List[Finding]:
        """The task overrules them, unless it has little to go on, or the largest error is limited."""
        found = _all(self._raw)
        if self.tolerance.error:
            return found
        is_needed = self.task == "classify" or not any(one.is_evidence for one in self._of_task())
        return [one._replace(excess=one.excess / _GROSS) for one in found if is_needed and one.excess > _GROSS]

    def _findings(self) -> List[Finding]:
        return self._of_task() + self._of_numbers() + self._of_raw() + _all(self._tensors) + _all(self._winners)


def _all(parts: Mapping[str, Union[Channels, Ranks, Winners]]) -> List[Finding]:
    return [finding for part in parts.values() for finding in part.findings()]
