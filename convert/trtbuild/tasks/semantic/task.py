"""Semantic segmentation on the host."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ...board.base.media import CLASSES_DRAWN
from ...recipe.mistake import Mistake
from ..base import HostTask, Warn
from .options import SECTION

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs

    from ...board.base.json_types import Json
    from ...board.tasks.semantic.task import ClassMasks, SemanticTask
    from ...datasets.dataset import Dataset
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...quantize.distortion import Distortion
    from ...recipe.schema import Recipe
    from ..raw import RawModel


class Semantic(HostTask["ClassMasks"]):
    section = SECTION
    takes_picture = True
    drawing_suffix = CLASSES_DRAWN

    @classmethod
    def needs_one_size(cls, recipe: Recipe) -> bool:
        return bool(recipe.segment)

    def label_counts(self) -> set[int]:
        """Those of any output. Of two classes, the background may have no label."""
        if not self.head["classes"]:
            return set()
        counts = {self.head["classes"], *(form["classes"] for form in self.head["forms"] if form["classes"])}
        return counts | {1} if 2 in counts else counts

    def decoding_settings(self, recipe: Recipe, stated: Json, warn: Warn) -> Json | None:
        if not recipe.segment:
            return None
        classes = self.head["classes"] or 0
        fits_bytes = classes <= 255  # that number marks what the network did not see
        if recipe.segment.dtype == "uint8" and not fits_bytes:
            raise Mistake(("segment", "dtype"), f"uint8 cannot hold {classes} classes; use int32")
        prefers_bytes = recipe.camera and not recipe.camera.plugin and classes and fits_bytes
        return {"dtype": recipe.segment.dtype or ("uint8" if prefers_bytes else "int32")}

    def doubt_about_guess(self, raw: RawModel) -> str | None:
        from .family import doubt

        return doubt(raw, self.head)

    def first_decoding(self) -> tuple[Json, str]:
        return {}, "each pixel's class; without it, the raw outputs above"

    def add_decoding(self, graph: gs.Graph, others: Collection[str], *, plugins: bool) -> None:
        from .graph import add_class_masks

        assert self.decoding
        add_class_masks(graph, self.head, self.decoding["dtype"])

    def distortion(self, graph: gs.Graph) -> Distortion:
        from ...quantize.distortion import Distortion

        forms = zip(self.head["outputs"], self.head["forms"], strict=True)
        return Distortion(graph, self.head["outputs"], {name: -1 if x["channels_last"] else 1 for name, x in forms})

    def output_notes(self, pixels: str) -> dict[str, str]:
        return (
            dict.fromkeys(self.head["outputs"], f"The class of each pixel of the {pixels}, as class masks")
            if self.decoding
            else {}
        )

    def how_to_retype(self, output: str) -> str | None:
        return "set `segment.dtype: int32` in the recipe" if self.decoding else None

    def read_data(self, place: Path) -> Dataset:
        from ...datasets.find import find_data
        from .labels import MaskLabels

        return find_data(place, MaskLabels(self.head["outputs"]))

    def metric(self, data: Dataset) -> Metric:
        from .metric import MeanIoU

        return MeanIoU(data, self.model)

    def from_record(self, record: Json) -> ClassMasks:
        from .drawing import from_record

        return from_record(record)

    def overlay(self, prediction: ClassMasks) -> Overlay:
        from .drawing import overlay

        return overlay(prediction, list(cast("SemanticTask", self.board).areas(prediction)))

    def table(self, described: Json) -> list[tuple[str, ...]]:
        return [(area["output"], area["label"], f"{area['share']:6.1%}") for area in described["areas"]]


TASK = Semantic
