"""Fits a recipe to its exported model, which brings out the last of its mistakes."""

from dataclasses import replace

from ..board.base.placement import placement_of
from ..recipe.resolve_profiles import resolve_profiles
from ..stages.batch_axis.step import has_batch
from ..stages.checks import Original
from ..stages.context import Context
from ..stages.edit.step import edit, require_reference
from ..stages.export.step import Export
from ..stages.head.step import fit_head
from ..stages.lidar.step import with_lidar
from ..stages.network import QUANTIZED, Model, Network
from ..stages.setup import Setup
from ..tasks.registry import host_task
from .samples import camera_settings, engine_inputs, image_settings, sample_sets


def make_setup(context: Context, export: Export) -> Setup:
    export, lidar = with_lidar(context, export)
    model, edited, given = edit(context, export.model)
    fitted = fit_head(context, export.source_metadata, model)
    if cut := fitted.cut:
        model, edited, given = edit(context, export.model, cut.outputs)
        fitted = replace(fit_head(context, export.source_metadata, model, cut), image=fitted.image)
    model = fitted.model
    head = fitted.head
    image = image_settings(context, export, edited, fitted)
    camera = camera_settings(context, model)
    if head:
        head = {**head, "placement": head["input"] and placement_of({"head": head, "image": image, "camera": camera})}
    task = host_task({"head": head, "labels": export.source_metadata.labels})
    source_head = export.source_metadata.head or {}
    with context.locating_mistakes():
        decoding = task.decoding_settings(context.recipe, source_head, context.journal.warn)
        others = task.other_outputs(
            context.recipe, [y["name"] for y in model.outputs], source_head, context.journal.warn
        )
    profiles = resolve_profiles(context.loaded, engine_inputs(model, camera))
    samples, calibration = sample_sets(context, model, image, camera, profiles, lidar)
    network = Network(model, precision_of(context, model), samples.image, camera, head, decoding, others, lidar=lidar)
    if given:
        require_reference(context, given, head["outputs"] if head else [])
    if given and (given.has_passes or given.lineage.converted):
        network = replace(network, given=given)
    if not has_batch(context, network, [samples, calibration] if calibration else [samples], profiles):
        network = replace(network, has_batch=False)
        samples = replace(samples, has_batch=False)
        calibration = calibration and replace(calibration, has_batch=False)
    original = Original(export.model, given, edited.amended, export.source_key, export.request)
    return Setup(export, original, network, profiles, samples, calibration)


def precision_of(context: Context, model: Model) -> str:
    """A model that has Q/DQ pairs keeps them, whatever the recipe says."""
    recipe = context.recipe
    if not model.quantized:
        asked = [(("precision",), recipe.precision), *((("tune", "precisions"), x) for x in recipe.tune.precisions)]
        for where, name in asked:
            if name in QUANTIZED and not recipe.calibration:
                raise context.loaded.mistake(where, f"precision {name} needs real samples: add `calibration: FOLDER`")
        return recipe.precision
    if recipe.precision in (*QUANTIZED, "bf16") and recipe.precision != model.quantized:
        message = f"the model is already quantized to {model.quantized}; write that, or use the model before that step"
        raise context.loaded.mistake(("precision",), message)
    if recipe.precision == "fp32":
        context.journal.warn(
            f"the model is already quantized, so the engine is {model.quantized} with FP32 around it; "
            f"`precision: {model.quantized}` puts FP16 there, which is faster"
        )
    elif unused := [f"`{name}`" for name in ("calibration", "keep_fp16") if getattr(recipe, name)]:
        context.journal.warn(
            f"the model is already quantized and keeps its scales, whatever {' or '.join(unused)} says"
        )
    return model.quantized
