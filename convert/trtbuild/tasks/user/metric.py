"""The mean of what a user's task scores each sample."""

import math
from collections.abc import Iterator

from ...board.tasks.user.calling import as_number
from ...board.tasks.user.task import UserTask
from ...datasets.dataset import Dataset
from ...metrics.figure import Figure
from ...metrics.metric import Answer, Metric, require_numbers


class MeanScore(Metric):
    def __init__(self, data: Dataset, task: UserTask) -> None:
        super().__init__(data, task.model)
        self._task = task

    def add(self, answer: Answer) -> None:
        loaded = self._task.loaded
        for name, values in answer.results.items():
            require_numbers(values, name, answer)
        result = self._task.decode(self._task.rows(answer.results)[0])
        label = answer.item.truth.value
        if loaded.has("score"):
            given = loaded.call("score", label, result)
        else:
            given = loaded.loss(label, result, str(answer.item.file))
        score = as_number(given)
        if score is None or math.isinf(score):
            method = "score" if loaded.has("score") else "loss"
            raise loaded.wrong_answer(method, f"{given!r:.80} ({answer.item.file})", "one finite number")
        self.note_counts("score", [(answer.number, 0, 1, score, 1)])

    def figures(self) -> Iterator[Figure]:
        task = self._task.loaded.task
        yield Figure(task.metric, self.ratio("score", pooled=True), task.unit, task.higher_is_better)

    def name_of(self, index: int) -> str:
        return "all samples"
