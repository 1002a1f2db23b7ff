"""An ONNX source, which is used where it lies, with its external data."""

import re
from dataclasses import replace
from pathlib import Path

from ...board.base.errors import UsageError
from ...recipe import formats
from ...recipe.fields import File
from ...recipe.sources import OnnxSource
from ...sources.exported import Exported
from ...store.cache import Json
from ...store.digests import Hashed, code_digest, versions
from ..context import Context
from ..model import Model, describe
from ..outline import outline
from .converted import Converted


def take(context: Context, source: OnnxSource, file: Hashed) -> Converted:
    if formats.identify(file.path) not in (None, "onnx"):
        formats.require(file.path, "onnx")
    inputs = {
        "model": file.sha256,
        "file name": file.path.name,
        "build-engine": code_digest(
            "graph", "board/onnx_skeleton.py", "pipeline/outline.py", "pipeline/exporting/onnx.py"
        ),
        **versions("onnx"),
    }
    beside = bool(source.model.path) and not source.data
    found = context.cache.stage("read", inputs, lambda _: outline(file.path) or _read(file.path)).result
    if beside or not (found["data"] or source.data):
        origins = {name: Path(name).name for name in found["data"]}
        path, data = file.path, {name: _beside(context, file.path, name) for name in found["data"]}
    else:
        wanted = _data_files(context, source, file.path, found["data"])
        origins = {name: each.origin for name, each in wanted.items()}
        with context.journal.step("fetch data"):
            data = {name: context.fetcher.fetch(each) for name, each in wanted.items()}
        path = _gather(context, file, data)
    if data:  # that each tensor lies within its file
        sizes = {name: each.size for name, each in data.items()}
        context.cache.stage("read", {**inputs, "data": sizes}, lambda _: describe(path), "read data")
    model = Model(path.absolute(), {file.path.name: file, **data}, found["inputs"], found["outputs"])
    model = replace(model, operators=found.get("operators"), opset=found.get("opset"))
    return Converted(model, Exported(), {f"data:{name}": (origins[name], each) for name, each in data.items()})


def _read(path: Path) -> Json:
    """Like `describe`, but before the external data is there."""
    from ...graph import skeleton, types

    model = skeleton.read_skeleton(path)
    inputs, outputs = types.signature(model)
    entries = (entry for tensor in skeleton.external_tensors(model) for entry in tensor.external_data)
    names = {Path(entry.value) for entry in entries if entry.key == "location"} - {Path(path.name)}
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise UsageError(
                f"{path} keeps tensors outside its own folder, in {name}",
                fix="save the model again with its external data beside it",
            )
    return {"inputs": inputs, "outputs": outputs, "data": sorted(map(str, names))}


def _beside(context: Context, model: Path, name: str) -> Hashed:
    if not (model.parent / name).is_file():
        raise UsageError(
            f"{model} keeps its weights in {model.parent / name}, which is missing",
            fix=f"copy {name} whole, to the same folder as the model",
        )
    return context.cache.hash(model.parent / name)


def _data_files(context: Context, source: OnnxSource, model: Path, names: list[str]) -> dict[str, File]:
    hub = re.fullmatch(r"(hf://[^/]+/[^/@]+)(?:@[^/]+)?/(.+)", source.model.origin)
    if hub and not source.model.sha256 and not source.data:
        commit = model.parents[hub[2].count("/")].name  # so that a push in between cannot mix two revisions
        return {name: File(url=f"{hub[1]}@{commit}/{Path(hub[2]).parent / name}") for name in names}
    given = {file.file_name: file for file in source.data}
    if sorted(file.file_name for file in source.data) != sorted(Path(name).name for name in names):
        needs = f"keeps its weights in {', '.join(names)}" if names else "has no external data"
        fix = "list just those in `data`, each as a path or as {url, sha256}" if names else "remove `data`"
        raise context.loaded.mistake(("source", "data"), f"the model {needs}; {fix}")
    if len(given) < len(names):
        raise context.loaded.mistake(("source", "data"), "two files have one name; put them beside a local model")
    return {name: given[Path(name).name] for name in names}


def _gather(context: Context, model: Hashed, data: dict[str, Hashed]) -> Path:
    """Links the model and its data into one folder, where its readers look for them."""
    files = {model.path.name: model, **data}

    def make(folder: Path) -> Json:
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(file.path.absolute())
        return {}

    inputs = {name: file.sha256 for name, file in files.items()}
    return context.cache.stage("gather", inputs, make).folder / model.path.name
