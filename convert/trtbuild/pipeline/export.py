"""The fetch and export stages: from the recipe's source to an ONNX model."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..board.text import read_text
from ..recipe.fields import File, WeightsFile
from ..recipe.sources import DarknetSource, OnnxSource
from ..sources.exported import MODEL, Exported
from .cache import Json
from .context import Context
from .digests import Hashed, code_digest, versions
from .fetch import Unfetchable
from .model import Model, describe

if TYPE_CHECKING:
    from ..checks.samples import Feed

_UNTRAINED = "untrained.weights"


@dataclass(frozen=True)
class Export:
    model: Model
    facts: Exported
    labels: list[str] | None
    untrained: bool
    inputs: Json  # for the manifest: origin, size and digest of each file that went in
    source_key: Json | None = None  # identifies the original model and its framework; None if there is none to run


def export(context: Context) -> Export:
    source, labels = context.recipe.source, context.recipe.labels
    wanted = source.files() | ({"labels": labels.file} if labels and labels.file else {})
    files = _fetch(context, wanted)
    origins = {role: file.origin for role, file in wanted.items()}
    untrained = isinstance(source, DarknetSource) and "weights" not in files
    if isinstance(source, OnnxSource):
        model, facts = _take_onnx(context, files["model"]), Exported()
        data = {f"data:{name}": file for name, file in model.files.items() if file is not files["model"]}
        files, origins = files | data, origins | {role: file.path.name for role, file in data.items()}
    else:
        if untrained:
            files["weights"], origins["weights"] = _seed_weights(context, source, files["cfg"]), "untrained"
        model, facts = _convert_darknet(context, source, files["cfg"], files["weights"])
    names = labels.names if labels else facts.labels
    if "labels" in files:
        names = [line.strip() for line in read_text(str(files["labels"].path), "a list of labels").rstrip().split("\n")]
    inputs = {role: {"origin": origins[role], "size": file.size, "sha256": file.sha256} for role, file in files.items()}
    return Export(model, facts, names, untrained, inputs)


def source_outputs(context: Context, export: Export, feeds: "list[Feed]") -> "list[Feed] | None":
    """What the original model gives in its own framework, by the exported model's tensor names.

    None for Darknet and ONNX, which have no framework to ask.
    """
    return None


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


def _take_onnx(context: Context, file: Hashed) -> Model:
    """The user's file is used where it lies; only its description is cached."""
    inputs = {
        "model": file.sha256,
        "file name": file.path.name,
        "build-engine": code_digest("graph"),
        **versions("onnx"),
    }
    found = context.cache.stage("read", inputs, lambda _: describe(file.path)).result
    data = {name: context.cache.hash(file.path.parent / name) for name in found["data"]}
    return Model(file.path.absolute(), {file.path.name: file, **data}, found["inputs"], found["outputs"])


def _darknet_inputs(source: DarknetSource, cfg: Hashed) -> Json:
    code = code_digest("sources/darknet", "graph", "passes/yolo_decode.py")
    return {"cfg": cfg.sha256, "source": source.settings(), "build-engine": code, **versions("numpy")}


def _seed_weights(context: Context, source: DarknetSource, cfg: Hashed) -> Hashed:
    def make(folder: Path) -> Json:
        from ..sources import darknet

        darknet.write_untrained(source, cfg.path, folder / _UNTRAINED)
        cfg.require_unchanged()
        return {}

    return context.cache.stage("weights", _darknet_inputs(source, cfg), make).files[_UNTRAINED]


def _convert_darknet(context: Context, source: DarknetSource, cfg: Hashed, weights: Hashed) -> tuple[Model, Exported]:
    def make(folder: Path) -> Json:
        from ..sources import darknet

        facts = darknet.export(source, cfg.path, weights.path, folder)
        cfg.require_unchanged()
        weights.require_unchanged()
        return {"facts": asdict(facts), **describe(folder / MODEL)}

    inputs = {**_darknet_inputs(source, cfg), "weights": weights.sha256, **versions("onnx", "onnx-graphsurgeon")}
    entry = context.cache.stage("export", inputs, make)
    return Model.of(entry), Exported(**entry.result["facts"])
