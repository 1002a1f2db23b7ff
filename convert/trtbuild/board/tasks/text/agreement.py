"""Compares texts. A manifest keeps the verdict, so none quotes what was read. Needs NumPy."""

from typing import Any, Callable, Iterator, List, NamedTuple

import numpy as np

from ...differences.losses import Item, Losses
from ...differences.slices import Slices
from ...differences.slicing import REGIONS, Categories, centres
from ...differences.tolerance import Discrepancy, Tolerance
from ..base import Agreement, Arrays
from .decoding import BLANK, CHARACTERS, REPEAT, STEP_SCORES, TEXT_SCORE
from .edits import edit_distance

_EVEN = 0.5  # the probability from which no other class can be as likely


class _Line(NamedTuple):
    characters: Any
    scores: Any
    score: float

    def text(self, steps: slice = slice(None)) -> List[int]:
        return [number for number in self.characters[steps].tolist() if number >= 0]

    @property
    def classes(self) -> Any:
        """The best of each step: a repeat stands for the character before it."""
        starts = np.where(self.characters == REPEAT, 0, np.arange(len(self.characters)))
        return self.characters[np.maximum.accumulate(starts)]


class SameText(Agreement):
    """A changed text costs what FP32 preferred its own character by, so a tie between O and 0 costs nothing.

    That is the accuracy to be expected from FP32's choice. Where rounding should change nothing, it counts twice.
    """

    def __init__(
        self, tolerance: Tolerance, character: Callable[[int], str], results_of: Callable[[Arrays], Arrays]
    ) -> None:
        self._tolerance = tolerance
        self._results_of = results_of
        self._losses = Losses(tolerance, lambda _: "the text")
        characters = Categories("character", lambda number: f"the character {character(number)!r}")
        damage = "have changed or lost half of their score"
        self._slices = Slices(tolerance, "clear characters", damage, [(characters,), REGIONS[0]])
        self._texts = 0
        self._same = 0
        self._characters = 0
        self._clear = 0
        self._edits = 0

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        pairs = zip(self._lines(expected), self._lines(actual))
        return max([self._add_line(wanted, found, where) for wanted, found in pairs]) / self._tolerance.task

    def _lines(self, outputs: Arrays) -> Iterator[_Line]:
        results = self._results_of(outputs)
        return map(_Line, results[CHARACTERS], results[STEP_SCORES], results[TEXT_SCORE][:, 0].tolist())

    def _add_line(self, wanted: _Line, found: _Line, where: str) -> float:
        edits = edit_distance(wanted.text(), found.text())
        is_changed = np.zeros(len(wanted.scores), bool)
        for steps in _runs(wanted, found) if edits else ():
            is_changed[steps] = wanted.text(steps) != found.text(steps)
        is_changed &= wanted.classes != found.classes
        # FP32 gave the other class at most what its own best left over.
        lead = float(((2 * wanted.scores - 1).clip(0) * is_changed).max())
        loss = lead if self._tolerance.is_coarse else min(2 * lead, 1)
        may_be_tie = lead <= 2 * self._tolerance.score
        length = len(wanted.text())
        if length or edits:
            text = f"a text of {length} characters differs in {edits}"
            self._losses.add([Item(0, 1.0, loss, 1.0, may_be_tie, text)], where)
        if length and not edits:
            self._losses.add_scores(wanted.score, found.score)
        is_clear = (wanted.characters >= 0) & (wanted.scores > _EVEN + self._tolerance.score)
        is_damaged = is_changed | (found.scores < wanted.scores / 2)
        places = centres(len(is_changed))
        self._slices.add(is_damaged[is_clear], character=wanted.characters[is_clear], x=places[is_clear])
        self._texts += 1
        self._same += not edits
        self._characters += length
        self._clear += int(is_clear.sum())
        self._edits += edits
        return loss

    def discrepancies(self) -> List[Discrepancy]:
        loss = self._losses.mean()
        excess = loss / self._tolerance.task
        if not self._clear:
            return [Discrepancy(excess, "the FP32 model reads no character clearly", False), *self._losses.alarms()]
        text = f"the same text on {self._same} of {self._texts}, and a CER of {self._edits / self._characters:.2%}"
        if excess > 1:
            text = f"about {loss:.1%} of the texts are lost: {self._losses.worst()}; {text}"
        return [Discrepancy(excess, text), *self._losses.alarms(), *self._slices.discrepancies()]


def _runs(wanted: _Line, found: _Line) -> Iterator[slice]:
    """The steps between those that are blank in both. Within one run, a character may come a step sooner or later."""
    is_used = np.concatenate([[0], (wanted.characters != BLANK) | (found.characters != BLANK), [0]])
    edges = np.flatnonzero(np.diff(is_used)).tolist()
    return map(slice, edges[::2], edges[1::2])
