"""A recipe fitted to its exported model: all that the later stages need, with the last mistakes found."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..recipe.profiles import Profiles, resolve_profiles
from .cache import Json
from .context import Context
from .digests import Hashed
from .export import Export
from .model import Model

if TYPE_CHECKING:
    from ..checks.samples import Samples

_SAMPLE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".json", ".npy", ".npz", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class SampleSet:
    model: Model
    files: list[Hashed]
    image: Json

    @property
    def key(self) -> Json:
        return {"files": [(file.path.name, file.sha256) for file in self.files], "image": self.image}

    def open(self) -> "Samples":
        from ..checks.samples import Samples

        return Samples(self.model.inputs, self.model.outputs, [file.path for file in self.files], self.image)


@dataclass(frozen=True)
class Plan:
    export: Export
    model: Model  # in FP32, before `detect`
    profiles: Profiles
    samples: SampleSet
    detect: Json | None

    @property
    def usual_shapes(self) -> dict[str, list[int]]:
        return {name: ranges["opt"] for name, ranges in self.profiles[0]["shapes"].items()}


def make_plan(context: Context, export: Export) -> Plan:
    recipe, detector = context.recipe, export.facts.detector
    if recipe.detect and detector is None:
        message = "needs a YOLO model whose heads all have the same classes, and this is none; remove it"
        raise context.loaded.mistake(("detect",), message)
    if detector and export.labels and len(export.labels) != detector["classes"]:
        message = f"there are {len(export.labels)} labels, and the model has {detector['classes']} classes"
        raise context.loaded.mistake(("labels",), message + "; give one for each class, in order")
    for note in detector.get("notes", []) if detector and recipe.detect else []:
        context.journal.warn(note)
    image = {**recipe.image.model_dump(), "resize": recipe.image.resize or export.facts.resize or "stretch"}
    samples = SampleSet(export.model, sample_files(context, recipe.checks.samples, ("checks", "samples")), image)
    detect = {**recipe.detect.model_dump(), "candidates": recipe.detect.candidate_limit} if recipe.detect else None
    return Plan(export, export.model, resolve_profiles(context.loaded, export.model.inputs), samples, detect)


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
