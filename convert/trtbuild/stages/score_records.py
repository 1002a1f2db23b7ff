"""The inputs of the stages that score. They are apart from `records`, so that no other stage's key has this code."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from ..accuracy.records import EvalSpec, Score
from ..store.cache import Json
from ..store.digests import Hashed
from . import Inputs
from .network import Model, Network


@dataclass(frozen=True)
class ScoreInputs(Inputs[Score]):
    labelled_data: EvalSpec
    model: Model | Network  # a whole graph, or the FP32 model with what the recipe puts around it


@dataclass(frozen=True)
class EngineScoreInputs(Inputs[Score]):
    labelled_data: EvalSpec
    files: dict[str, Hashed]  # the bundle's
    machine: list[Any]
    manifest: Json = field(compare=False)
    connect: Callable[[], AbstractContextManager[Any]] = field(compare=False)  # gives its board, or None for here


@dataclass(frozen=True)
class IntervalInputs(Inputs[tuple[float, float]]):
    source: Hashed
    final: Hashed
    pictures: int
