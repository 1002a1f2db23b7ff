"""Has the rewrites that tuning chose applied to one target's model."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...board.targets import Target
from ..context import Context
from ..fit.step import fit_inputs
from ..network import Model
from ..setup import Setup
from . import RewriteInputs


@dataclass(frozen=True)
class Rewritten:
    model: Model
    record: Json  # for the manifest; empty if the build is not tuned
    is_as_timed: bool = True


def rewrite(context: Context, setup: Setup, fitted: Model, target: Target) -> Rewritten:
    tuned = context.tuned
    if not tuned.choices.changes:
        return Rewritten(fitted, {"tuning": tuned.record} if tuned.record else {})
    inputs = RewriteInputs(fit_inputs(context, setup, fitted, target), tuned.choices.changes)
    done = context.run(inputs, f"rewrite {target.name}")
    record = {**(tuned.record or {}), "check": done.result.check}
    return Rewritten(Model.of(done, done.result.outline), {"tuning": record}, done.result.is_as_timed)
