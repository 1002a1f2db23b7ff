"""A recipe fitted to its exported model: all that the later stages need, with the last mistakes found."""

from dataclasses import dataclass

from ..board.base.placement import placement_of
from ..graph.outline import NOT_IN_ONNX
from ..recipe.profiles import Profiles, resolve_profiles
from ..stages.network import Model, Network, SampleSet
from ..stages.records import EditInputs, EditResult, Original
from ..tasks.registry import host_task
from .context import Context
from .export import Export
from .head import fit_head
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
    model, edited = _edit(context, export.model)
    fitted = fit_head(context, export.facts, model)
    model, head = fitted.model, fitted.head
    image, camera = image_settings(context, export, edited, fitted), camera_settings(context, model)
    if head:
        head = {**head, "placement": head["input"] and placement_of({"head": head, "image": image, "camera": camera})}
    task = host_task({"head": head, "labels": export.facts.labels})
    stated = export.facts.head or {}
    with context.locating_mistakes():
        decoding = task.decoding_settings(context.recipe, stated, context.journal.warn)
        others = task.other_outputs(context.recipe, [y["name"] for y in model.outputs], stated, context.journal.warn)
    profiles = resolve_profiles(context.loaded, engine_inputs(model, camera))
    samples, calibration = sample_sets(context, model, image, camera, profiles)
    network = Network(model, precision_of(context, model), samples.image, camera, head, decoding, others)
    original = Original(export.model, edited.lineage, export.source_key, export.request)
    return Setup(export, original, network, profiles, samples, calibration)


def _edit(context: Context, model: Model) -> tuple[Model, EditResult]:
    recipe = context.recipe
    is_plain = model.operators is not None and NOT_IN_ONNX.isdisjoint(model.operators)
    if is_plain and not (recipe.inputs or recipe.outputs or recipe.passes):
        return model, EditResult(None, None, {})
    passes = {index: step for index, step in enumerate(recipe.passes) if not step.plugin}
    scripts = {
        n: context.cache.hash(context.loaded.locate(p.run.rpartition(":")[0])) for n, p in passes.items() if p.run
    }
    done = context.run(EditInputs(model, recipe.inputs, recipe.outputs, passes, scripts))
    return Model.of(done, done.result.outline) if done.result.outline else model, done.result
