"""Fits the head to the model's outputs, or says what they would have to be."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...tasks.base import Cut
from .. import Inputs
from ..network import Model


@dataclass(frozen=True)
class HeadResult:
    head: Json | None
    image: Json  # the family's defaults of the recipe's `image`
    outline: Outline | None
    cut: Cut | None = None  # in place of a head: where to cut the model before one is fitted


@dataclass(frozen=True)
class HeadInputs(Inputs[HeadResult]):
    stage = "head"

    model: Model
    name: str | None
    options: Json  # see `tasks.raw.RawModel`
    labels: int | None
    picture: str | None  # the input
    sizes: dict[str, list[int]]  # of the inputs that leave more than their batch open
    asked_by: str | None  # the recipe's key that needs a head, if any
    may_cut: bool  # the engine decodes, and the recipe has not chosen the outputs itself
    is_trained: bool
