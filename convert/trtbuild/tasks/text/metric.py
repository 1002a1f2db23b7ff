"""The share of texts that are read exactly, and the character error rate."""

from collections.abc import Iterator
from typing import cast

from ...board.tasks.registry import open_task
from ...board.tasks.text.decoding import STEP_SCORES
from ...board.tasks.text.edits import edit_distance
from ...board.tasks.text.task import TextTask
from ...metrics.figure import Figure
from ...metrics.metric import Answer, Metric, require_numbers
from ...metrics.ratio import Ratio
from .labels import normal_form


class ExactText(Metric):
    has_classes = False

    def add(self, answer: Answer) -> None:
        require_numbers(answer.results[STEP_SCORES], STEP_SCORES, answer)
        truth = answer.item.truth
        read = cast(TextTask, open_task(self.model)).text_of(answer.results)
        edits = edit_distance(truth, normal_form(read.text))
        self.note_counts("exact", [(answer.number, 0, 1, not edits, 1)])
        self.note_counts("edits", [(answer.number, 0, 1, edits, len(truth))])

    def figures(self) -> Iterator[Figure]:
        yield Figure("exact share", Ratio(self.counts("exact"), pooled=True, counts_hits=True))
        yield Figure("CER", self.ratio("edits", pooled=True), higher_is_better=False, role="judged")
