"""Depth, stereo and optical flow on the host."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...recipe.mistake import Mistake
from ..base import Examination, HostTask, Warn
from .options import SECTION

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs

    from ...board.base.json_types import Json
    from ...board.tasks.dense.task import DenseMap
    from ...datasets.dataset import Dataset
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...quantize.distortion import Distortion
    from ...recipe.schema import Recipe
    from ..raw import RawModel

_NOTES = {
    "depth": "The depth of each pixel of the {pixels}, in metres",
    "relative_depth": "The depth of each pixel of the {pixels}, of unknown scale",
    "inverse_depth": "The inverse depth of each pixel of the {pixels}, of unknown scale and shift",
    "disparity": "The disparity of each pixel of the left {pixels}, in its pixels",
    "flow": "How far each pixel of the first {pixels} moves right and down, in its pixels",
}


class DenseMaps(HostTask["DenseMap"]):
    section = SECTION
    takes_picture = True
    has_classes = False

    @classmethod
    def needs_one_size(cls, recipe: Recipe) -> bool:
        return True

    def decoding_settings(self, recipe: Recipe, stated: Json, warn: Warn) -> Json | None:
        """The engine decodes unless the recipe says that it should not."""
        if self.is_switched_off(recipe):
            return None
        return {"output": self.head["kind"]}

    def other_outputs(self, recipe: Recipe, outputs: Sequence[str], stated: Json, warn: Warn) -> tuple[str, ...]:
        others = super().other_outputs(recipe, outputs, stated, warn)
        if (name := self.head["kind"]) in others:
            message = f"the result is named '{name}', as another of the model's outputs is"
            raise Mistake(("head",), f"{message}; choose that with `head.output`, or leave it out with `outputs`")
        return others

    @classmethod
    def examine(cls, family: str, raw: RawModel, samples: Sequence[Path], warn: Warn) -> Examination | None:
        from . import depth, fitting, flow, measuring, stereo

        if family == "depth":
            doubt = "nothing in a model says whether its depth is in metres, relative, or relative and inverse"
            return Examination([{"unit": unit} for unit in depth.UNITS], doubt)
        found = fitting.find_map(raw, flow.CHANNELS if family == "flow" else stereo.CHANNELS)
        return found and measuring.examine(family, raw, found, samples, warn)

    def add_decoding(self, graph: gs.Graph, others: Collection[str], *, plugins: bool) -> None:
        from .graph import add_map

        add_map(graph, self.head, others)

    def distortion(self, graph: gs.Graph) -> Distortion:
        from ...board.tasks.dense.decoding import Decoder
        from ...quantize.distortion import Distortion
        from .distortion import of_maps

        of_results = functools.partial(of_maps, decoder=Decoder(self.head))
        return Distortion(graph, self.head["outputs"], of_results=of_results)

    def output_notes(self, pixels: str) -> dict[str, str]:
        kind = self.head["kind"]
        note = _NOTES[kind].format(pixels=pixels) + "; -1e10 where the network did not see it"
        return {kind: note} if self.decoding else {}

    def read_data(self, place: Path) -> Dataset:
        from ...datasets.find import find_data
        from .labels import MapLabels

        return find_data(place, MapLabels(self.head))

    def metric(self, data: Dataset) -> Metric:
        from .metric import DepthErrors, EndPointErrors

        return (DepthErrors if self.head["name"] == "depth" else EndPointErrors)(data, self.model)

    def from_record(self, record: Json) -> DenseMap:
        from .drawing import from_record

        return from_record(self.head["kind"], record)

    def overlay(self, prediction: DenseMap) -> Overlay:
        from .drawing import overlay

        return overlay(prediction)

    def table(self, described: Json) -> list[tuple[str, ...]]:
        from .drawing import amount

        found = described["map"]
        low, median, high = (amount(found[key], found["unit"]) for key in ("low", "median", "high"))
        return [(found["kind"].replace("_", " "), f"median {median}", f"mostly {low} to {high}")]

    def warnings(self, described: Json) -> list[str]:
        found = described.get("map")
        if not found or found["median"] >= 0 or found["kind"] == "inverse_depth":
            return []
        return [f"has a {found['kind'].replace('_', ' ')} that is mostly negative; check `head.unit` and `head.factor`"]


TASK = DenseMaps
