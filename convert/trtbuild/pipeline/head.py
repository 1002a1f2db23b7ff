"""The recipe's `head`, `detect` and `segment`, fitted to its model."""

import math
from dataclasses import dataclass, field

from ..board.base.errors import UsageError
from ..board.base.picture_inputs import picture_inputs
from ..board.base.text import did_you_mean
from ..board.results.detections import FINAL_OUTPUTS
from ..recipe.heads import FAMILIES, WITH_BOXES, disagreement, label_counts
from ..recipe.profiles import POINTS, show_shape
from ..recipe.schema import Detect
from ..sources.exported import Exported
from ..stages.network import Model
from ..stages.records import HeadInputs
from ..store.cache import Json
from .context import Context


@dataclass(frozen=True)
class Fitted:
    model: Model
    head: Json | None = None
    image: Json = field(default_factory=dict)  # the family's defaults, below what the source says of pictures
    corrections: Json = field(default_factory=dict)  # above that, which has to stay for recipes without a head


def fit_head(context: Context, facts: Exported, model: Model) -> Fitted:
    """A head that only the source names never stops a build, and never changes its pictures."""
    recipe, stated = context.recipe, dict(facts.head or {})
    asked_by = next((key for key in ("head", "detect", "segment") if getattr(recipe, key)), None)
    name = recipe.head.name if recipe.head else stated.get("name")
    _require_agreement(context, stated)
    named = next((part.inputs for part in (recipe.camera, recipe.image) if part and part.inputs), None)
    picture = picture_input(model, named)
    sizes, problem = _sizes(context, model, picture, name)
    if problem and asked_by:
        raise context.loaded.mistake((asked_by,), problem)
    if problem or not (name or asked_by):
        _check_labels(context, facts.labels, _as_classifier(model), is_strict=False)
        return Fitted(model)
    said = {key: value for key, value in stated.items() if key not in ("name", "image", "notes")}
    said |= recipe.head.options if recipe.head else {}
    labels = len(facts.labels) if facts.labels else None
    done = context.run(HeadInputs(model, name, said, labels, picture, sizes, asked_by))
    if not (head := done.result.head):
        return Fitted(model)
    was_checked = recipe.source.kind in ("darknet", "ultralytics") and head["task"] == "detect"
    _check_labels(context, facts.labels, head, is_strict=bool(asked_by) or was_checked)
    if recipe.detect:
        _warn_of_losses(context, model, head, stated)
    head = {**head, "input": None} if _varies(context, picture) else head
    model = Model.of(done, done.result.outline) if done.result.outline else model
    return Fitted(model, head, done.result.image, stated.get("image", {})) if asked_by else Fitted(model, head)


def refusals(context: Context) -> dict[str, str]:
    """Why the recipe is wrong, for each head that its source may state. An export looks here before it starts."""
    recipe, found = context.recipe, {}
    if recipe.head:
        _require_task(context, recipe.head.name)
        if recipe.head.name == "darknet" and recipe.source.kind != "darknet":
            raise context.loaded.mistake(
                ("head",), f"darknet expects {FAMILIES['darknet'].expects}; choose another head"
            )
    for name in FAMILIES if recipe.head or recipe.detect or recipe.segment else ():
        try:
            _require_agreement(context, {"name": name})
        except UsageError as error:
            found[name] = error.message
    return found


def _require_agreement(context: Context, stated: Json) -> None:
    head = context.recipe.head
    if head and (problem := disagreement(head.name, stated)):
        raise context.loaded.mistake(("head",), problem)
    if head or stated:
        _require_task(context, head.name if head else stated["name"])


def picture_input(model: Model, named: list[str] | None = None) -> str | None:
    """The one in whose pixels the results are. It may have any number of channels, as colour beside depth has."""
    found = picture_inputs(model.inputs, model.outputs, {"image": {"inputs": named}})
    return next(iter(found or (x["name"] for x in model.inputs if len(x["shape"] or ()) == 4)), None)


def _require_task(context: Context, name: str) -> None:
    recipe, task = context.recipe, FAMILIES[name].task
    if recipe.detect and task not in WITH_BOXES:
        fix = "write `segment: {}` in its place" if task == "semantic" else "remove it"
        raise context.loaded.mistake(("detect",), f"needs a head that finds boxes, and this is {name}; {fix}")
    if recipe.segment and task != "semantic":
        fix = "`detect` gives its results" if task in WITH_BOXES else "remove it"
        raise context.loaded.mistake(("segment",), f"is for `head: semantic`, and this is {name}; {fix}")
    if recipe.detect and recipe.detect.plugin:
        if name != "darknet":
            raise context.loaded.mistake(("detect", "plugin"), "the plugin decodes only Darknet heads; remove it")
        if recipe.detect.classes or recipe.detect.across_classes:
            raise context.loaded.mistake(("detect", "plugin"), "has no `classes` or `across_classes`; remove it")


def _sizes(context: Context, model: Model, picture: str | None, name: str | None) -> tuple[dict[str, list[int]], str]:
    """The usual shape of each input that leaves more than its batch open, and why that is not enough."""
    recipe, task = context.recipe, FAMILIES[name].task if name else None
    given = next((profile.shapes for profile in recipe.profiles.values()), {})
    dynamic = [x for x in model.inputs if x["shape"] is None or -1 in x["shape"][1:]]
    sizes = {x["name"]: given[x["name"]].opt for x in dynamic if x["name"] in given}
    if task in (*WITH_BOXES, "semantic") and not picture:
        takes = ", ".join(f"'{x['name']}' {show_shape(x['shape'])}" for x in model.inputs)
        return sizes, f"{name} needs a model that takes a picture, and this takes {takes}"
    open_ones = [x for x in dynamic if x["name"] not in sizes]
    if task in WITH_BOXES or recipe.segment:
        open_ones += [x for x in dynamic if x["name"] == picture and _varies(context, picture)]
    for x in open_ones:
        example = f"inputs: {{{x['name']}: {{shape: [...]}}}}"
        return sizes, f"needs one size for '{x['name']}', which is {show_shape(x['shape'])}; fix it with `{example}`"
    return sizes, ""


def _varies(context: Context, picture: str | None) -> bool:
    ranges = [profile.shapes[picture] for profile in context.recipe.profiles.values() if picture in profile.shapes]
    return len({tuple(getattr(each, point)[1:]) for each in ranges for point in POINTS}) > 1


def _as_classifier(model: Model) -> Json | None:
    shape = (model.outputs[0]["shape"] or [])[1:]
    is_one = len(model.outputs) == 1 and shape and math.prod(shape) == max(shape) > 1
    return {"classes": max(shape)} if is_one else None


def _check_labels(context: Context, labels: list[str] | None, head: Json | None, *, is_strict: bool) -> None:
    if labels and head and head["classes"] and len(labels) not in label_counts(head):
        message = f"there are {len(labels)} labels, and the model has {head['classes']} classes"
        if is_strict:
            raise context.loaded.mistake(("labels",), f"{message}; give one for each class, in order")
        context.journal.warn(f"{message}, so results may get the wrong names; give one for each class, in order")


def _warn_of_losses(context: Context, model: Model, head: Json, stated: Json) -> None:
    for note in stated.get("notes", []):
        context.journal.warn(note)
    detect = context.recipe.detect
    if detect and not head["nms"] and "iou" in detect.model_fields_set:
        context.journal.warn("the model needs no NMS, so `detect.iou` has no effect")
    dropped = [x["name"] for x in model.outputs if x["name"] not in head["outputs"]]
    if dropped and not (stated or context.recipe.outputs):
        fix = "to keep them, list them in `outputs` with the head's own"
        context.journal.warn(f"`detect` leaves out the outputs {', '.join(dropped)}; {fix}")


def detect_settings(context: Context, labels: list[str] | None, head: Json | None) -> Detect | None:
    """With the numbers of the classes that the recipe names."""
    detect = context.recipe.detect
    if not (detect and detect.classes and head):
        return detect
    numbers: set[int] = set()
    for index, wanted in enumerate(map(str, detect.classes)):
        found = [number for number, label in enumerate(labels or []) if label == wanted]
        if not found and wanted.isdecimal() and int(wanted) < (head["classes"] or 1 << 24):
            found = [int(wanted)]
        if not found:
            problem = f"is no label{did_you_mean(wanted, labels)}" if labels else "is a name, and `labels` gives none"
            problem = f"is past the model's {head['classes']} classes, from 0" if wanted.isdecimal() else problem
            raise context.loaded.mistake(("detect", "classes", index), f"'{wanted}' {problem}")
        numbers.update(found)
    return detect.model_copy(update={"classes": sorted(numbers)})


def spare_outputs(context: Context, model: Model, head: Json | None) -> tuple[str, ...]:
    """Those that the recipe lists beside the head's own, and that `detect` therefore keeps."""
    if not (head and context.recipe.detect and context.recipe.outputs):
        return ()
    spare = tuple(x["name"] for x in model.outputs if x["name"] not in head["outputs"])
    for name in filter(FINAL_OUTPUTS.__contains__, spare):
        message = f"`detect` keeps the name '{name}' for its own results; give that output another `name`"
        raise context.loaded.mistake(("outputs",), message)
    return spare


def segment_settings(context: Context, head: Json | None) -> Json | None:
    segment, camera = context.recipe.segment, context.recipe.camera
    if not (segment and head):
        return None
    fits = (head["classes"] or 0) <= 255  # that number marks what the network did not see
    if segment.dtype == "uint8" and not fits:
        raise context.loaded.mistake(("segment", "dtype"), f"uint8 cannot hold {head['classes']} classes; use int32")
    is_known = bool(head["classes"]) and fits
    return {"dtype": segment.dtype or ("uint8" if camera and not camera.plugin and is_known else "int32")}
