"""Leaves the pillars to the runtime, where a target does not run the plugin."""

from ...board.clouds.tensors import with_fixed_shapes
from ...board.targets import Target
from ...recipe.profiles import Profiles
from ..context import Context
from ..network import Model
from . import PillarsInputs


def for_runtime_pillars(context: Context, model: Model, profiles: Profiles, target: Target) -> tuple[Model, Profiles]:
    """Both stay as they are for any other recipe or target."""
    lidar = context.recipe.lidar
    if not lidar or lidar.uses_plugin(target):
        return model, profiles
    done = context.run(PillarsInputs(model), f"pillars {target.name}")
    return Model.of(done, done.result), with_fixed_shapes(profiles, done.result.inputs)
