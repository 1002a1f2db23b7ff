"""Describes a graph for a board, which has no ONNX library."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from .. import Inputs
from ..network import Model


@dataclass(frozen=True)
class LayersResult:
    outline: Outline | None
    graph_info: Json


@dataclass(frozen=True)
class LayersInputs(Inputs[LayersResult]):
    stage = "layers"

    model: Model
    fixed_shapes: dict[str, list[int]] | None  # for builders that take no shapes
    is_strongly_typed: bool | None  # the builder; None unless the model is quantized
    is_for_dla: bool
