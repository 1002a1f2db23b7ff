"""Scores an engine on labelled data. Its machine returns the predictions."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from ...accuracy.records import EvalSpec, Score
from ...board.base.json_types import Json
from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class EngineScoreInputs(Inputs[Score]):
    stage = "engine-score"

    labelled_data: EvalSpec
    files: dict[str, Hashed]  # the bundle's
    machine: list[Any]
    manifest: Json = field(compare=False)
    connect: Callable[[], AbstractContextManager[Any]] = field(compare=False)  # gives its board, or None for here
