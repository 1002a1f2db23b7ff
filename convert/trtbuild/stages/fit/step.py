"""Has the final model fitted to one target."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...board.targets import Target
from ..context import Context
from ..network import Model
from ..setup import Setup
from . import FitInputs


@dataclass(frozen=True)
class Fitted:
    model: Model
    record: Json  # for the manifest; empty if nothing was rewritten


def fit_inputs(context: Context, setup: Setup, model: Model, target: Target) -> FitInputs:
    recipe = context.recipe
    has_plugin_pass = any(step.plugin for step in recipe.passes)
    # The CPU cannot run a user's plugin, which leaves a rewrite to the checks on the GPU.
    is_checked = "parity" not in recipe.checks.skip and not has_plugin_pass
    samples = (setup.samples if setup.samples.files else setup.calibration or setup.samples) if is_checked else None
    kind = Target(target.name, target.flavor, target.tensorrt, target.compute_capabilities)  # any machine of it
    has_plugins = bool(recipe.plugins or recipe.lidar)
    return FitInputs(model, setup.network, kind, setup.profiles, samples, recipe.checks.tolerance, has_plugins)


def fit(context: Context, setup: Setup, model: Model, target: Target) -> Fitted:
    done = context.run(fit_inputs(context, setup, model, target), f"fit {target.name}")
    if done.result is None:
        return Fitted(model, {})
    return Fitted(Model.of(done, done.result.outline), {"fitting": done.result.record})
