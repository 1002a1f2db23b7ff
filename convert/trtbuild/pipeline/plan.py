"""A recipe fitted to its exported model: all that the later stages need, with the last mistakes found."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..recipe.pictures import Image
from ..recipe.profiles import Profiles, resolve_profiles, show_shape
from ..store.cache import Json
from ..store.digests import Hashed
from .context import Context
from .edit import Edited, edit
from .export import Export
from .model import Model

if TYPE_CHECKING:
    from ..checks.samples import Samples

_SAMPLE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".json", ".npy", ".npz", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class SampleSet:
    inputs: list[Json]  # the engine's
    outputs: list[Json]
    files: list[Hashed]
    image: Json
    camera: Json | None
    smallest_batch: int

    @property
    def key(self) -> Json:
        return {
            "files": [(file.path.name, file.sha256) for file in self.files],
            "as": [self.image, self.camera, self.smallest_batch],
        }

    def open(self) -> "Samples":
        from ..checks.samples import Samples

        return Samples(
            self.inputs, self.outputs, [file.path for file in self.files], self.image, self.camera, self.smallest_batch
        )


@dataclass(frozen=True)
class Plan:
    export: Export
    model: Model  # in FP32, before `camera` and `detect`
    profiles: Profiles
    samples: SampleSet
    detect: Json | None
    source_names: dict[str, str]  # see `Edited.names`
    calibration: SampleSet | None

    @property
    def usual_shapes(self) -> dict[str, list[int]]:
        return {name: ranges["opt"] for name, ranges in self.profiles[0]["shapes"].items()}


def make_plan(context: Context, export: Export) -> Plan:
    recipe, detector = context.recipe, export.facts.detector
    if recipe.detect and detector is None:
        message = "needs a YOLO model whose heads all have the same classes, and this is none; remove it"
        raise context.loaded.mistake(("detect",), message)
    if recipe.detect and (recipe.outputs or any(wanted.layout for wanted in recipe.inputs.values())):
        message = "decodes the model's own outputs and fixes their names; remove `outputs` and `layout`"
        raise context.loaded.mistake(("detect",), message)
    if recipe.detect and recipe.detect.plugin and detector and not detector.get("heads"):
        raise context.loaded.mistake(("detect", "plugin"), "the plugin decodes only Darknet heads; remove it")
    if detector and export.labels and len(export.labels) != detector["classes"]:
        message = f"there are {len(export.labels)} labels, and the model has {detector['classes']} classes"
        raise context.loaded.mistake(("labels",), message + "; give one for each class, in order")
    for note in detector.get("notes", []) if detector and recipe.detect else []:
        context.journal.warn(note)
    edited = edit(context, export)
    model = edited.model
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
    samples = SampleSet(inputs, model.outputs, files, _image(context, export, edited), camera, smallest)
    calibration = None
    if recipe.calibration and recipe.precision in ("int8", "fp8"):
        calibration = replace(
            samples, files=sample_files(context, recipe.calibration.samples, ("calibration", "samples"))
        )
    detect = {**recipe.detect.model_dump(), "candidates": recipe.detect.candidate_limit} if recipe.detect else None
    return Plan(export, model, profiles, samples, detect, edited.names, calibration)


def _image(context: Context, export: Export, edited: Edited) -> Json:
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
