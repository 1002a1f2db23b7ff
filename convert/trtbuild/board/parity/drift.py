"""Judges two models that each run on their own state, one stretch of time after the other. Needs NumPy."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional

from ..base.check import FAIL, PASS, Check, result, skipped
from ..differences.tolerance import Tolerance
from .check import FEW, REAL_SAMPLES
from .comparison import Comparison, Outputs

_FIRST_WINDOW = 32  # steps; each of the next is as long as all before it
_LONGEST_WINDOW = 256


class Point(NamedTuple):
    step: int  # the last of a window
    excess: float  # its loss, as a multiple of what is allowed


def window_end(step: int) -> int:
    """The last step of the window that holds `step`. Steps count from 1."""
    if step > _LONGEST_WINDOW:
        return -(-step // _LONGEST_WINDOW) * _LONGEST_WINDOW
    return max(_FIRST_WINDOW, 1 << (step - 1).bit_length())


class DriftCheck:
    """Each window of each sequence is judged by itself, so that good ones cannot cover for a bad one."""

    def __init__(self, tolerance: Tolerance, model: Mapping[str, Any]) -> None:
        self.problem: Optional[str] = None
        self.longest = 0  # of the sequences, in steps
        self._tolerance = tolerance.times(FEW) if tolerance.is_coarse else tolerance
        self._model = model
        self._window: Optional[Comparison] = None
        self._step = 0
        self._sequences = 0
        self._excesses: Dict[int, float] = {}  # the worst of all sequences, by a window's end
        self._summary = ""  # of the worst window that shows anything
        self._worst = -1.0

    def add(self, step: int, expected: Outputs, actual: Outputs) -> None:
        """A step that is not after the last one starts the next sequence. All after a `problem` is ignored."""
        is_new_sequence = step <= self._step or not self._sequences
        if is_new_sequence or window_end(step) != window_end(self._step):
            self._close_window()
        if self.problem:
            return
        self._sequences += is_new_sequence
        self._step = step
        self.longest = max(self.longest, step)
        self._window = self._window or Comparison(self._tolerance, self._model)
        self._window.add(expected, actual, f"step {step:,}")

    def points(self) -> List[Point]:
        self._close_window()
        return [Point(min(end, self.longest), round(excess, 4)) for end, excess in sorted(self._excesses.items())]

    def check(self, check: str, fix: str, *, is_seeded: bool, is_rounded: bool) -> Check:
        """On seeded frames, nothing is decided about a precision that `is_rounded`."""
        self._close_window()
        expected = "the same results at every time, with each model on its own state"
        sequences = f"{self._sequences} {'seeded ' * is_seeded}sequence{'s' * (self._sequences > 1)}"
        found = self.problem or f"{sequences} of up to {self.longest:,} steps: {self._summary}"
        if is_seeded and is_rounded:
            return skipped(check, f"seeded frames cannot show whether a state drifts; {found}", REAL_SAMPLES)
        if not (self.problem or self._summary):
            return skipped(check, "nothing to compare", "add `checks.samples` in which the model finds something")
        return result(check, FAIL, expected, found, fix) if self.problem else result(check, PASS, expected, found)

    def _close_window(self) -> None:
        window = self._window
        if window is None:
            return
        self._window = None
        end = window_end(self._step)
        excess = window.loss / window.allowed
        self._excesses[end] = max(self._excesses.get(end, 0.0), excess)
        if window.problem and not self.problem:
            self.problem = f"by step {self._step:,} of sequence {self._sequences}, {window.problem}"
        if excess > self._worst and not window.is_vacuous:
            self._worst = excess
            self._summary = window.summary()
