"""Text recognisers on a board. Needs NumPy."""

from typing import Any, Dict, Mapping, NamedTuple, Optional, Sequence

from ...differences.tolerance import Tolerance
from ..base import Agreement, Arrays, BoardTask, View
from .agreement import SameText
from .decoding import CHARACTERS, FINAL_OUTPUTS, TEXT_SCORE, decode


class Text(NamedTuple):
    text: str
    score: float  # the mean probability of its characters, and 0 if it has none


class TextTask(BoardTask[Text]):
    """It gives no record for the manifest, as the text may be a number plate or a name."""

    section = "ocr"
    expectation = "the same text and scores"

    @property
    def final_outputs(self) -> Sequence[str]:
        return FINAL_OUTPUTS if self.decoding else ()

    def character(self, number: int) -> str:
        """Editors trim a space to an empty line, and PaddleOCR's lists leave it out at the end."""
        labels = self.model.get("labels") or ()
        return str(labels[number] or " ") if number < len(labels) else " "

    def results(self, outputs: Arrays, settings: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        if self.decoding:
            return dict(outputs)
        return {**self.other_outputs(outputs), **decode(outputs[self.head_outputs[0]], self.head)}

    def agreement(self, tolerance: Tolerance) -> Agreement:
        return SameText(tolerance, self.character, self.results)

    def classes_shown(self, outputs: Arrays) -> Dict[int, float]:
        return {number: 1.0 for number in self.results(outputs)[CHARACTERS][0].tolist() if number >= 0}

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> Text:
        return self.text_of(self.results(outputs))

    def text_of(self, results: Arrays) -> Text:
        text = "".join(self.character(number) for number in results[CHARACTERS][0].tolist() if number >= 0)
        return Text(text, float(results[TEXT_SCORE][0][0]))

    def describe(self, found: Text) -> Dict[str, Any]:
        return dict(found._asdict())


TASK = TextTask
