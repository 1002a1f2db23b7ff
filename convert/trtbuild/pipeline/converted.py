"""The model that TensorRT gets, before it is checked."""

from typing import NamedTuple

from ..board.base.json_types import Json
from ..stages.drift import DriftResult
from ..stages.graph import GraphInputs
from ..stages.network import Model


class Converted(NamedTuple):
    graph: GraphInputs
    model: Model
    decisions: Json
    drift: DriftResult | None = None  # for a model with state, unless the recipe skips that check
