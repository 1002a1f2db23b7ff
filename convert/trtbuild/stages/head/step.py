"""The recipe's `head`, fitted to its model."""

import math
from dataclasses import dataclass, field, replace

from ...board.base.errors import UsageError
from ...board.base.json_types import Json
from ...board.base.picture_inputs import picture_inputs
from ...board.formats import task_files
from ...recipe.mistake import Mistake
from ...recipe.profiles import POINTS, show_shape
from ...recipe.schema import Recipe
from ...sources.exported import Exported
from ...tasks.base import Cut
from ...tasks.catalog import FAMILIES, SECTIONS
from ...tasks.registry import host_task, task_of_family
from ..context import Context
from ..network import Model
from . import HeadInputs

_NOT_OPTIONS = ("name", "image", "notes")  # of what a source states of its head


@dataclass(frozen=True)
class Fitted:
    model: Model
    head: Json | None = None
    image: Json = field(default_factory=dict)  # the family's defaults
    cut: Cut | None = None  # in place of a head: the model is to be cut, and then fitted again


def fit_head(context: Context, facts: Exported, model: Model, cut: Cut | None = None) -> Fitted:
    """A head that only the source names is left out where it does not fit, as after the recipe has cut the model."""
    recipe = context.recipe
    stated = facts.head or {}
    asked_by = "head" if recipe.head else next(iter(recipe.sections), None)
    name = recipe.head.name if recipe.head else stated.get("name")
    with context.locating_mistakes():
        _require_agreement(recipe, stated)
    named = next((part.inputs for part in (recipe.camera, recipe.image) if part and part.inputs), None)
    picture = picture_input(model, named)
    sizes, problem = _sizes(recipe, model, picture, name)
    if problem and asked_by:
        raise context.loaded.mistake((asked_by,), problem)
    if problem or not (name or asked_by):
        _warn_of_labels(context, facts.labels, model)
        return Fitted(model)
    options = {key: value for key, value in stated.items() if key not in _NOT_OPTIONS}
    options |= recipe.head.options if recipe.head else {}
    if name:
        with context.locating_mistakes():
            options = task_of_family(name).locate_options(options, context.loaded.path.parent)
    labels = len(facts.labels) if facts.labels else None
    is_own_work = recipe.outputs or any(step.run or step.plugin for step in recipe.passes)
    may_cut = bool(recipe.sections and not (is_own_work or cut))
    inputs = HeadInputs(model, name, options, labels, picture, sizes, asked_by, may_cut, not facts.untrained)
    done = context.run(replace(inputs, name=cut.name, options=cut.options) if cut else inputs)
    if not (head := done.result.head):
        return Fitted(model, image=done.result.image, cut=done.result.cut)
    task_files.trust_folder(task_files.listed({"head": head}), options.get("folder", ""))
    if cut:
        head = {**head, "removed_settings": cut.settings}
    counts = host_task({"head": head}).label_counts()
    if labels and counts and labels not in counts:
        message = f"there are {labels} labels, and the model has {head['classes']} classes"
        raise context.loaded.mistake(("labels",), f"{message}; give one for each class, in order")
    if _varies(recipe, picture):
        head = {**head, "input": None}
    if done.result.outline:
        model = Model.of(done, done.result.outline)
    return Fitted(model, head, done.result.image)


def refusals(context: Context) -> dict[str, str]:
    """Why the recipe is wrong, for each head that its source may state. An export looks here before it starts."""
    recipe = context.recipe
    with context.locating_mistakes():
        _require_agreement(recipe, {})
    found = {}
    for name in FAMILIES if recipe.head or recipe.sections else ():
        try:
            with context.locating_mistakes():
                _require_agreement(recipe, {"name": name})
        except UsageError as error:
            found[name] = error.message
    return found


def picture_input(model: Model, named: list[str] | None = None) -> str | None:
    """The one in whose pixels the results are. It may have any number of channels, as colour beside depth has."""
    found = picture_inputs(model.inputs, model.outputs, {"image": {"inputs": named}})
    return next(iter(found or (x["name"] for x in model.inputs if len(x["shape"] or ()) == 4)), None)


def _require_agreement(recipe: Recipe, stated: Json) -> None:
    """Between the recipe's head, the one that the source states, and the recipe's other keys."""
    name = recipe.head.name if recipe.head else stated.get("name")
    if name is None:
        return
    task = task_of_family(name)
    if stated and not stated.get("may_differ") and not task.reads_alike(name, stated["name"]):
        expects = FAMILIES[name].expects
        gives = FAMILIES[stated["name"]].expects
        message = f"{name} expects {expects}. By its source, this model gives {gives}; write `head: {stated['name']}`"
        raise Mistake(("head",), message)
    for key in recipe.sections:
        if SECTIONS[key] != task.section:
            fix = task.section.advice if task.section else "remove it"
            raise Mistake((key,), f"{SECTIONS[key].requirement}, and this is {name}; {fix}")
    task.check_recipe(recipe, name)


def _sizes(recipe: Recipe, model: Model, picture: str | None, name: str | None) -> tuple[dict[str, list[int]], str]:
    """The usual shape of each input that leaves more than its batch open, and why that is not enough."""
    task = task_of_family(name) if name else None
    given = next((profile.shapes for profile in recipe.profiles.values()), {})
    dynamic = [x for x in model.inputs if x["shape"] is None or -1 in x["shape"][1:]]
    sizes = {x["name"]: given[x["name"]].opt for x in dynamic if x["name"] in given}
    if task and task.takes_picture and not picture:
        takes = ", ".join(f"'{x['name']}' {show_shape(x['shape'])}" for x in model.inputs)
        return sizes, f"{name} needs a model that takes a picture, and this takes {takes}"
    open_ones = [x for x in dynamic if x["name"] not in sizes]
    if task and task.needs_one_size(recipe) and _varies(recipe, picture):
        open_ones += [x for x in dynamic if x["name"] == picture]
    for x in open_ones:
        example = f"inputs: {{{x['name']}: {{shape: [...]}}}}"
        return sizes, f"needs one size for '{x['name']}', which is {show_shape(x['shape'])}; fix it with `{example}`"
    return sizes, ""


def _varies(recipe: Recipe, picture: str | None) -> bool:
    ranges = [profile.shapes[picture] for profile in recipe.profiles.values() if picture in profile.shapes]
    return len({tuple(getattr(each, point)[1:]) for each in ranges for point in POINTS}) > 1


def _warn_of_labels(context: Context, labels: list[str] | None, model: Model) -> None:
    """With no head, a single row of numbers may still be a score for each label, as Triton takes it."""
    shape = (model.outputs[0]["shape"] or [])[1:]
    is_one_row = len(model.outputs) == 1 and shape and math.prod(shape) == max(shape) > 1
    if labels and is_one_row and len(labels) != max(shape):
        message = f"there are {len(labels)} labels, and the model has {max(shape)} classes"
        context.journal.warn(f"{message}, so results may get the wrong names; give one for each class, in order")
