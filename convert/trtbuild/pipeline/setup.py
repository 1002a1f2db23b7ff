"""A recipe fitted to its exported model: all that the later stages need, with the last mistakes found."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from ..recipe.pictures import Image
from ..recipe.profiles import Profiles, resolve_profiles, show_shape
from ..stages.network import Model, Network, SampleSet
from ..stages.records import EditInputs, EditResult, Original
from ..store.cache import Json
from ..store.digests import Hashed
from .context import Context
from .export import Export

_SAMPLE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".json", ".npy", ".npz", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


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
    camera = _camera(context, model)
    inputs = model.inputs
    if camera:
        inputs = [{"name": "frame", "dtype": "uint8", "shape": [inputs[0]["shape"][0], *camera["shape"]]}]
        if camera["plugin"]:
            rows, *row = camera["shape"]
            inputs = [{**inputs[0], "dtype": "int32", "shape": [inputs[0]["shape"][0], rows, math.prod(row) // 4]}]
    files = sample_files(context, recipe.checks.samples, ("checks", "samples"))
    profiles = resolve_profiles(context.loaded, inputs)
    batched = [tensor["name"] for tensor in inputs if (tensor["shape"] or [0])[0] == -1][:1]
    smallest = min((profile["shapes"][name]["min"][0] for profile in profiles for name in batched), default=1)
    usual = {name: ranges["opt"] for name, ranges in profiles[0]["shapes"].items()}
    samples = SampleSet(inputs, model.outputs, files, _image(context, export, edited), camera, smallest, usual)
    calibration = None
    if recipe.calibration and recipe.precision in ("int8", "fp8"):
        calibration = replace(
            samples, files=sample_files(context, recipe.calibration.samples, ("calibration", "samples"))
        )
    network = Network(model, recipe.precision, samples.image, camera, recipe.detect, detector)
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


def _image(context: Context, export: Export, edited: EditResult) -> Json:
    """What `camera` says, else `image`, else the model, else the default."""
    recipe, facts = context.recipe, export.facts
    own = {**({"resize": facts.resize} if facts.resize else {}), **edited.image, **(facts.image or {})}
    given = [section.model_dump(exclude_unset=True) for section in (recipe.image, recipe.camera) if section]
    merged = {key: value for layer in (own, *given) for key, value in layer.items() if key in Image.model_fields}
    return Image.model_validate(merged).model_dump()


def _camera(context: Context, model: Model) -> Json | None:
    camera, shape = context.recipe.camera, model.inputs[0]["shape"] if model.inputs else None
    if camera is None:
        return None
    if len(model.inputs) != 1 or not shape or len(shape) != 4 or -1 in shape[1:] or not {1, 3} & {shape[1], shape[3]}:
        takes = ", ".join(f"'{tensor['name']}' {show_shape(tensor['shape'])}" for tensor in model.inputs)
        message = f"needs a model that takes one picture of fixed size, and this takes {takes}; see `inputs.NAME.shape`"
        raise context.loaded.mistake(("camera",), message)
    if camera.plugin and (shape[1] != 3 or model.inputs[0]["dtype"] != "float32"):
        raise context.loaded.mistake(("camera", "plugin"), "needs a model that takes float32 NCHW in three channels")
    return {**camera.model_dump(exclude=set(Image.model_fields)), "shape": camera.frame_shape}


def sample_files(context: Context, place: str | None, where: tuple[str, ...]) -> list[Hashed]:
    if place is None:
        return []
    path = context.loaded.locate(place)
    found: list[Path] = sorted(path.rglob("*")) if path.is_dir() else [path]
    # Dot files are what macOS and editors leave beside the real ones.
    files = [f for f in found if f.suffix.lower() in _SAMPLE_SUFFIXES and f.is_file() and not f.name.startswith(".")]
    if not files:
        raise context.loaded.mistake(where, f"{path} holds no samples (allowed: {', '.join(_SAMPLE_SUFFIXES)})")
    return [context.cache.hash(file) for file in files]
