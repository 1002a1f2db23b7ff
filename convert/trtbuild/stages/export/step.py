"""Fetches the recipe's source, and has it exported or read."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...board.base.json_types import Json
from ...board.base.text import read_text
from ...board.formats.onnx_skeleton import metadata_of
from ...recipe.fields import File, WeightsFile
from ...recipe.sources import BaseSource, DarknetSource, OnnxSource
from ...sources.exported import Exported
from ...sources.metadata import source_metadata_of
from ...store.digests import Hashed
from ...store.fetch import Unfetchable
from ..context import Context
from ..head.step import refusals
from ..network import Model
from ..read.step import read_model
from ..weights import UNTRAINED, WeightsInputs
from . import ExportInputs, interpreter, request


@dataclass(frozen=True)
class Export:
    model: Model
    source_metadata: Exported
    files: dict[str, tuple[str, Hashed]] = field(default_factory=dict)  # all that went in, each with its origin
    source_key: Json | None = None  # identifies the original model and its framework; None if there is none to run
    request: Json | None = None  # loads that original
    encoder: Model | None = None  # of a lidar model that comes as two files

    @property
    def inputs(self) -> Json:
        """For the manifest."""
        return {role: {"origin": at, "size": f.size, "sha256": f.sha256} for role, (at, f) in self.files.items()}


def export(context: Context) -> Export:
    source = context.recipe.source
    labels = context.recipe.labels
    refused = refusals(context)
    located = request.locate(context, source) if isinstance(source, request.Source) else None
    wanted = (located.wanted if located else source.files()) | (
        {"labels": labels.file} if labels and labels.file else {}
    )
    files = _fetch(context, wanted)
    used = {role: (wanted[role].origin, file) for role, file in files.items()}
    labels_file = files.pop("labels", None)
    if located:
        found = _in_framework_process(context, located, files, refused)
    elif isinstance(source, OnnxSource):
        model, data = read_model(context, source, files["model"])
        found = Export(model, source_metadata_of(metadata_of(str(model.path))), data)
        if source.encoder:
            encoder, data = read_model(context, OnnxSource(kind="onnx", model=source.encoder), files["encoder"])
            found = replace(found, encoder=encoder, files=found.files | data)
    else:
        found = _in_process(context, source, files)
    names = labels.names if labels else found.source_metadata.labels
    if labels_file:
        names = _labels_in(read_text(str(labels_file.path), "a list of labels"))
    return replace(found, source_metadata=replace(found.source_metadata, labels=names), files=used | found.files)


def _labels_in(text: str) -> list[str]:
    """In a list of single characters, a space is one of them."""
    lines = text.rstrip("\n").split("\n")
    if all(len(line) == 1 for line in lines):
        return lines
    return [line.strip() for line in text.rstrip().split("\n")]


def _in_process(context: Context, source: BaseSource, files: dict[str, Hashed]) -> Export:
    if isinstance(source, DarknetSource) and "weights" not in files:
        seeded = context.run(WeightsInputs(source, files["cfg"])).files[UNTRAINED]
        found = _in_process(context, source, files | {"weights": seeded})
        return Export(found.model, replace(found.source_metadata, untrained=True), {"weights": ("untrained", seeded)})
    done = context.run(ExportInputs(source, files))
    return Export(Model.of(done, done.result.outline), done.result.source_metadata)


def _in_framework_process(
    context: Context, located: request.Located, files: dict[str, Hashed], refused: Json
) -> Export:
    asked = request.complete(context, located, files)
    origin = asked["origin"] if asked["origin"].startswith("hf://") else Path(asked["origin"]).name
    framework = {"origin": origin, **interpreter.framework_versions(asked["python"], asked)}
    given = files | {role: file for role, (_, file) in located.found.items()}
    done = context.run(ExportInputs(located.source, given, framework, {**asked, "refusals": refused}))
    read = [name for name, digest in done.entry.reads.items() if digest and not name.startswith("../")]
    found = {f"read:{name}": (name, context.cache.hash(Path(asked["folder"], name))) for name in read}
    if asked["form"] == "factory":  # only its export stands for all that it may have read
        found |= {f"export:{name}": (origin, file) for name, file in done.files.items()}
    key = {role: file.sha256 for role, file in given.items()} | framework
    key |= {"source": located.source.key, "reads": done.entry.reads}
    return Export(Model.of(done, done.result.outline), done.result.source_metadata, located.found | found, key, asked)


def _fetch(context: Context, wanted: dict[str, File]) -> dict[str, Hashed]:
    """Leaves out weights that cannot be had, if the recipe allows that."""
    files = {}
    with context.journal.step("fetch") as step:
        for role, file in wanted.items():
            try:
                files[role] = context.fetcher.fetch(file)
            except Unfetchable as error:
                if not (isinstance(file, WeightsFile) and file.if_unreachable == "untrained"):
                    raise
                step.reason = f"{role} unreachable"
                context.journal.warn(
                    f"UNTRAINED WEIGHTS: {error.message} ({error.details[0][1]}). The engine has the real network "
                    "and its speed, but seeded weights: its answers mean nothing, and `verify` fails it."
                )
    return files
