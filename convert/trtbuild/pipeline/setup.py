"""A recipe fitted to its exported model: all that the later stages need, with the last mistakes found."""

from dataclasses import dataclass

from ..recipe.profiles import Profiles, resolve_profiles
from ..stages.network import Model, Network, SampleSet
from ..stages.records import EditInputs, EditResult, Original
from .context import Context
from .export import Export
from .precision import precision_of
from .samples import camera_settings, engine_inputs, image_settings, sample_sets


@dataclass(frozen=True)
class Setup:
    export: Export
    original: Original
    network: Network
    profiles: Profiles
    samples: SampleSet
    calibration: SampleSet | None


def make_setup(context: Context, export: Export) -> Setup:
    recipe, detector = context.recipe, export.facts.detector
    if recipe.detect and detector is None:
        message = "needs a YOLO model whose heads all have the same classes, and this is none; remove it"
        raise context.loaded.mistake(("detect",), message)
    if recipe.detect and (recipe.outputs or any(wanted.layout for wanted in recipe.inputs.values())):
        message = "decodes the model's own outputs and fixes their names; remove `outputs` and `layout`"
        raise context.loaded.mistake(("detect",), message)
    if recipe.detect and recipe.detect.plugin and detector and not detector.get("heads"):
        raise context.loaded.mistake(("detect", "plugin"), "the plugin decodes only Darknet heads; remove it")
    if detector and (labels := export.facts.labels) and len(labels) != detector["classes"]:
        message = f"there are {len(labels)} labels, and the model has {detector['classes']} classes"
        raise context.loaded.mistake(("labels",), message + "; give one for each class, in order")
    for note in detector.get("notes", []) if detector and recipe.detect else []:
        context.journal.warn(note)
    model, edited = _edit(context, export.model)
    image, camera = image_settings(context, export, edited), camera_settings(context, model)
    profiles = resolve_profiles(context.loaded, engine_inputs(model, camera))
    samples, calibration = sample_sets(context, model, image, camera, profiles)
    network = Network(model, precision_of(context, model), samples.image, camera, recipe.detect, detector)
    original = Original(export.model, edited.names, export.source_key, export.request)
    return Setup(export, original, network, profiles, samples, calibration)


def _edit(context: Context, model: Model) -> tuple[Model, EditResult]:
    recipe = context.recipe
    if not (recipe.inputs or recipe.outputs or recipe.passes or model.operators is None or "Erfc" in model.operators):
        return model, EditResult(None, {x["name"]: x["name"] for x in model.inputs + model.outputs}, {})
    passes = {index: step for index, step in enumerate(recipe.passes) if not step.plugin}
    scripts = {
        n: context.cache.hash(context.loaded.locate(p.run.rpartition(":")[0])) for n, p in passes.items() if p.run
    }
    done = context.run(EditInputs(model, recipe.inputs, recipe.outputs, passes, scripts))
    return Model.of(done, done.result.outline) if done.result.outline else model, done.result
