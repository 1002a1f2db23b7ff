"""Has the exported model edited as the recipe asks."""

from collections.abc import Sequence
from dataclasses import replace

from ...recipe.graph import Output
from ..context import Context
from ..network import Given, Model
from . import GIVEN, EditInputs, EditResult


def edit(context: Context, model: Model, cut: Sequence[str] = ()) -> tuple[Model, EditResult, Given | None]:
    """The edited model, and the one that it has to agree with. `cut` has outputs that the head's task chose."""
    recipe = context.recipe
    passes = {index: step for index, step in enumerate(recipe.passes) if not step.plugin}
    scripts = {
        n: context.cache.hash(context.loaded.locate(p.run.rpartition(":")[0])) for n, p in passes.items() if p.run
    }
    outputs = recipe.outputs or dict.fromkeys(cut, Output())
    state = recipe.state or {}
    first_values = {
        name: context.cache.hash(context.loaded.locate(each.first))
        for name, each in state.items()
        if isinstance(each.first, str)
    }
    profiles = recipe.profiles if state else {}
    done = context.run(EditInputs(model, recipe.inputs, outputs, passes, scripts, state, first_values, profiles))
    result = done.result
    if not (result.outline and result.lineage):
        return model, result, None
    of_given = {name: file for name, file in done.files.items() if name.startswith(GIVEN)}
    of_edited = {name: file for name, file in done.files.items() if name not in of_given}
    if result.amended:
        model = replace(Model.of(done, result.amended.outline), path=done.folder / GIVEN, files=of_given)
    given = Given(model, result.lineage, any(not step.changes_answers for step in passes.values()))
    return replace(Model.of(done, result.outline), files=of_edited), result, given


def require_reference(context: Context, given: Given, head_outputs: list[str]) -> None:
    """A task's results are what gets scored and shipped, so the given model must be able to vouch for them."""
    yours = [n for n, step in enumerate(context.recipe.passes) if step.run and not step.changes_answers]
    if not (yours and head_outputs):
        return
    fix = "if that is on purpose, give the pass `changes_answers: true`"
    if given.lost_inputs:
        message = f"the passes remove the input '{given.lost_inputs[0]}', which the model as you gave it needs"
        raise context.loaded.mistake(("passes", yours[-1]), f"{message}; {fix}")
    for name in (name for name in head_outputs if name in given.lineage.unknown):
        message = f"the head reads '{name}', which the model as you gave it does not compute"
        raise context.loaded.mistake(("passes", yours[-1]), f"{message}; {fix}")
