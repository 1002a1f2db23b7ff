"""Embeddings on the host."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..base import HostTask, Warn
from .options import SECTION

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs

    from ...board.base.json_types import Json
    from ...board.tasks.embedding.task import Embedding
    from ...datasets.dataset import Dataset
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...recipe.schema import Recipe

_VALUES_SHOWN = 6


class Embeddings(HostTask["Embedding"]):
    section = SECTION
    has_classes = False

    @classmethod
    def reads_alike(cls, family: str, other: str) -> bool:
        """A classifier that is cut ahead of its last layer gives an embedding."""
        return other in (family, "classifier")

    def decoding_settings(self, recipe: Recipe, stated: Json, warn: Warn) -> Json | None:
        return self.default_decoding(recipe)

    def add_decoding(self, graph: gs.Graph, others: Collection[str], *, plugins: bool) -> None:
        from .graph import add_unit_vectors

        add_unit_vectors(graph, self.head)

    def output_notes(self, pixels: str) -> dict[str, str]:
        return dict.fromkeys(self.board.final_outputs, "A vector of length 1; the product of two is their cosine")

    def read_data(self, place: Path) -> Dataset:
        from ...datasets.find import find_data
        from .labels import Identities

        return find_data(place, Identities())

    def metric(self, data: Dataset) -> Metric:
        from .metric import Retrieval

        return Retrieval(data, self.model)

    def overlay(self, prediction: Embedding) -> Overlay:
        from .drawing import overlay

        return overlay(prediction)

    def table(self, described: Json) -> list[tuple[str, ...]]:
        vector = described["embedding"]
        start = " ".join(f"{value:.3f}" for value in vector[:_VALUES_SHOWN])
        return [("embedding", f"{len(vector)} values", start + " ..." * (len(vector) > _VALUES_SHOWN))]


TASK = Embeddings
