"""Has the exported model edited as the recipe asks."""

from ..context import Context
from ..network import Model
from . import EditInputs, EditResult


def edit(context: Context, model: Model) -> tuple[Model, EditResult]:
    recipe = context.recipe
    passes = {index: step for index, step in enumerate(recipe.passes) if not step.plugin}
    scripts = {
        n: context.cache.hash(context.loaded.locate(p.run.rpartition(":")[0])) for n, p in passes.items() if p.run
    }
    done = context.run(EditInputs(model, recipe.inputs, recipe.outputs, passes, scripts))
    return Model.of(done, done.result.outline) if done.result.outline else model, done.result
