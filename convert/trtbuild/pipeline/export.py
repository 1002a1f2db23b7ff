"""The fetch and export stages: from the recipe's source to an ONNX model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..board.base.text import read_text
from ..recipe.fields import File, WeightsFile
from ..recipe.sources import DarknetSource, OnnxSource
from ..sources.exported import Exported
from ..store.cache import Json
from ..store.digests import Hashed
from ..store.fetch import Unfetchable
from .context import Context
from .exporting import darknet, framework, onnx, request
from .model import Model

if TYPE_CHECKING:
    from ..checks.samples import Feed


@dataclass(frozen=True)
class Export:
    model: Model
    facts: Exported
    labels: list[str] | None
    untrained: bool
    inputs: Json  # for the manifest: origin, size and digest of each file that went in
    source_key: Json | None = None  # identifies the original model and its framework; None if there is none to run
    request: Json | None = None  # loads that original


def export(context: Context) -> Export:
    source, labels = context.recipe.source, context.recipe.labels
    wanted = source.files() | ({"labels": labels.file} if labels and labels.file else {})
    if isinstance(source, DarknetSource):
        files = _fetch(context, wanted)
        converted = darknet.convert(context, source, files)
    elif isinstance(source, OnnxSource):
        files = _fetch(context, wanted)
        converted = onnx.take(context, source, files["model"])
    else:
        order = request.prepare(context, source)
        wanted = {role: file for role, file in wanted.items() if role == "labels"} | order.wanted
        files = _fetch(context, wanted)
        converted = framework.convert(context, order, {role: files[role] for role in order.wanted})
    names = labels.names if labels else converted.facts.labels
    if "labels" in files:
        names = [line.strip() for line in read_text(str(files["labels"].path), "a list of labels").rstrip().split("\n")]
    used = {role: (wanted[role].origin, file) for role, file in files.items()} | converted.found
    inputs = {role: {"origin": at, "size": file.size, "sha256": file.sha256} for role, (at, file) in used.items()}
    facts = converted.facts
    return Export(converted.model, facts, names, facts.untrained, inputs, converted.key, converted.request)


def source_outputs(context: Context, export: Export, feeds: "list[Feed]") -> "list[Feed] | None":
    """What the original model gives in its own framework, by the exported model's tensor names.

    None for Darknet and ONNX, which have no framework to ask.
    """
    return None if export.request is None else framework.run_original(context, export.request, export.model, feeds)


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
