"""A classifier's top-1 and top-5."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from .records import Trial
from .tally import Answer, Metric, Tally, require_numbers

_RANKS = {"top-1": 1, "top-5": 5}


class Top(Tally):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.line_up({cast(int, item.truth) for item in trial.data.items}, trial.model["head"]["classes"])

    def add(self, answer: Answer) -> None:
        name, truth = self.trial.model["head"]["outputs"][0], self.classes[cast(int, answer.item.truth)]
        scores = np.asarray(answer.results[name], np.float32).ravel()
        require_numbers(scores, name, answer)
        best = np.argsort(-scores, kind="stable")
        for kind, count in _RANKS.items():
            self.note_counts(kind, [(answer.number, truth, 1, truth in best[:count], 1)])

    def metrics(self) -> Iterator[Metric]:
        return (Metric(kind, self.measure(kind, pooled=True)) for kind in _RANKS)
