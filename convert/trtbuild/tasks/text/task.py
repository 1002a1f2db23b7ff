"""Text recognisers on the host."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ...recipe.mistake import Mistake
from ..base import HostTask, Warn
from .options import SECTION

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs

    from ...board.base.json_types import Json
    from ...board.tasks.text.task import Text, TextTask
    from ...datasets.dataset import Dataset
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...quantize.distortion import Distortion, Errors, Outputs
    from ...recipe.schema import Recipe

_NAMES_BLANK = re.compile(r"\W*(ctc_?)?(blank|blk)\W*", re.IGNORECASE)


class Recogniser(HostTask["Text"]):
    section = SECTION

    def label_counts(self) -> set[int]:
        from .ctc import label_counts

        return label_counts(self.head["classes"], self.head["blank"])

    def decoding_settings(self, recipe: Recipe, stated: Json, warn: Warn) -> Json | None:
        for number, label in enumerate(self.model.get("labels") or ()):
            if _NAMES_BLANK.fullmatch(label) and number in self._label_numbers:
                message = f"'{label}' would be read as a character; list the characters alone, without the blank"
                raise Mistake(("labels",), message)
        return self.default_decoding(recipe)

    @property
    def _label_numbers(self) -> range:
        """Those that the model can give."""
        start = (self.head["blank"] == "first") - self.head["first_label"]
        return range(start, start + self.head["classes"] - 1)

    def add_decoding(self, graph: gs.Graph, others: Collection[str], *, plugins: bool) -> None:
        from .graph import add_characters

        add_characters(graph, self.head)

    def distortion(self, graph: gs.Graph) -> Distortion:
        """The squared Hellinger distance of each step. By class, thousands that never occur would drown the rest."""
        import numpy as np

        from ...board.tasks.text.decoding import probabilities
        from ...quantize.distortion import Distortion

        (name,) = self.head["outputs"]

        def errors(expected: Outputs, actual: Outputs) -> Errors:
            wanted, found = (probabilities(side[name], self.head).clip(0) for side in (expected, actual))
            return np.array([np.square(np.sqrt(wanted) - np.sqrt(found)).sum()]), np.array([wanted.sum()])

        return Distortion(graph, [name], of_results=errors)

    def output_notes(self, pixels: str) -> dict[str, str]:
        notes = (
            "The number of the label that each step adds to the text; -1 is a blank, and -2 a repeat",
            "The probability of each step's best class",
            "The mean probability of the text's characters",
        )
        return dict(zip(self.board.final_outputs, notes, strict=False))

    def read_data(self, place: Path) -> Dataset:
        from ...datasets.find import find_data
        from .labels import Texts

        return find_data(place, Texts(list(map(cast("TextTask", self.board).character, self._label_numbers))))

    def metric(self, data: Dataset) -> Metric:
        from .metric import ExactText

        return ExactText(data, self.model)

    def overlay(self, prediction: Text) -> Overlay:
        from ...pictures.drawing import Overlay, colour_of

        return Overlay(legend=[(f'"{prediction.text}" {prediction.score:.2f}', colour_of(0))], is_crop=True)

    def table(self, described: Json) -> list[tuple[str, ...]]:
        return [(f'"{described["text"]}"', f"{described['score']:.3f}")]


TASK = Recogniser
