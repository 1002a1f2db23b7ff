"""A user's task on the host."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from pydantic import BaseModel

from ...board.base.errors import UsageError
from ...recipe.mistake import Mistake
from ..base import HostTask
from .locating import find_task

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs
    from PIL import Image

    from ...board.base.json_types import Json
    from ...board.tasks.user.task import Result, UserTask
    from ...datasets.dataset import Dataset
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...quantize.distortion import Distortion
    from ...recipe.schema import Recipe

_GREY = (225, 225, 225)
_ROWS = 20
_WIDTH = 100


class _Array(BaseModel, defer_build=True):
    dtype: str
    shape: list[int]
    values: list[bool | int | float]


class _Record(BaseModel, defer_build=True):
    result: Any
    outputs: dict[str, _Array] | None = None


class UserHostTask(HostTask["Result"]):
    scoring_settings: ClassVar[Mapping[str, Any]] = {"decode": False}  # only arrays come back from a board

    @property
    def _own(self) -> UserTask:
        return cast("UserTask", self.board)

    @classmethod
    def check_recipe(cls, recipe: Recipe, family: str) -> None:
        if not (recipe.head and recipe.head.use):
            raise Mistake(("head",), "`use` is required, as in `head: {use: steering.py:Steering}`")

    @classmethod
    def reads_alike(cls, family: str, other: str) -> bool:
        """A user may decode any model in their own way."""
        return True

    @classmethod
    def locate_options(cls, options: Json, folder: Path) -> Json:
        found, *location = find_task(options["use"], folder)
        return {**options, "folder": str(found), "location": location}

    def require_portable(self) -> None:
        name = self.head["class"]
        if line := self.head["needs_python"]:
            python = "{}.{}".format(*self.head["python"])
            fix = f'write it for Python {python}; if all your boards have a later one, say so: `python = "3.8"`'
            raise UsageError(f"a board with Python {python} cannot run your task {name}", [("at", line)], fix)
        if line := self.head["needs_package"]:
            raise UsageError(
                f"a board, which has only NumPy, cannot run your task {name}",
                [("at", line)],
                "if only `draw`, `canvas`, `read_labels` or `score` needs it, import it there; "
                "if your boards have it, name it in the task's `packages`",
            )

    def distortion(self, graph: gs.Graph) -> Distortion:
        from .distortion import distortion_by_loss

        return distortion_by_loss(graph, self._own)

    def read_data(self, place: Path) -> Dataset:
        from .labels import read_labels

        return read_labels(self._own.loaded, place)

    def metric(self, data: Dataset) -> Metric:
        from .metric import MeanScore

        return MeanScore(data, self._own)

    def from_record(self, record: Json) -> Result:
        import numpy as np

        from ...board.tasks.user.task import Result

        kept = _Record.model_validate(record)
        outputs = {name: np.array(x.values, x.dtype).reshape(x.shape) for name, x in (kept.outputs or {}).items()}
        return Result(kept.result, outputs or None)

    def canvas(self, inputs: Mapping[str, Any]) -> Image.Image | None:
        import numpy as np
        from PIL import Image

        batch = next((x.shape[:1] for x in inputs.values() if x.ndim), None) if self._own.has_batch else None
        sample = {name: np.array(x[0] if x.shape[:1] == batch else x) for name, x in inputs.items()}
        canvas = self._own.loaded.call("canvas", sample)
        if canvas is not None and not isinstance(canvas, Image.Image):
            raise self._own.loaded.wrong_answer("canvas", f"a {type(canvas).__name__}", "a Pillow image")
        return canvas and canvas.convert("RGB")

    def overlay(self, prediction: Result) -> Overlay:
        from PIL import ImageDraw

        from ...pictures.drawing import Overlay

        def paint(layer: Image.Image, scale: float) -> None:
            def at(x: float, y: float) -> tuple[float, float]:
                x, y = self._in_picture(prediction, x, y)
                return x * scale, y * scale

            if prediction.outputs and self._own.loaded.has("draw"):
                self._own.loaded.call("draw", ImageDraw.Draw(layer), self._own.decode(prediction.outputs), at)

        rows = self.table(self.board.describe(prediction))
        return Overlay(legend=[(textwrap.shorten(" ".join(row), 60), _GREY) for row in rows], paint=paint)

    def _in_picture(self, prediction: Result, x: float, y: float) -> tuple[float, float]:
        """From the model's input to a camera's frame, and from there to the picture that was fed."""
        steps = []
        if self.model.get("camera") and self.head.get("placement") and not self._own.loaded.has("canvas"):
            steps.append((self.head["placement"]["scale"], self.head["placement"]["offset"]))
        if prediction.view:
            steps.append((prediction.view.scale, prediction.view.offset))
        for scale, offset in steps:
            x = (x - offset[0]) / scale[0]
            y = (y - offset[1]) / scale[1]
        return x, y

    def table(self, described: Json) -> list[tuple[str, ...]]:
        from ...board.tasks.user.plain import as_text

        result = described["result"]
        parts = result if isinstance(result, dict) and result else {"result": result}
        return [(name, textwrap.shorten(as_text(value), _WIDTH)) for name, value in list(parts.items())[:_ROWS]]


TASK = UserHostTask
