"""Applies the rewrites that tuning has chosen to a model that fits its target, and checks that no answer changes."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...tuning.choices import Change
from .. import Inputs
from ..fit import FitInputs


@dataclass(frozen=True)
class RewriteResult:
    outline: Outline
    check: Json
    is_as_timed: bool  # else some of the new nodes had to be fitted to the target


@dataclass(frozen=True)
class RewriteInputs(Inputs[RewriteResult]):
    stage = "rewrite"

    fitted: FitInputs  # with the fitted model as its final one
    changes: tuple[Change, ...]
