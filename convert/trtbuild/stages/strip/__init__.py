"""Copies a model without its annotations, if it has any. They can hold paths and source code."""

from dataclasses import dataclass

from .. import Inputs
from ..network import Model

STRIPPED = "model"


@dataclass(frozen=True)
class StripInputs(Inputs[None]):
    stage = "strip"

    model: Model
