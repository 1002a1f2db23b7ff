"""An ONNX source, which is used where it lies, with its external data."""

import re
from pathlib import Path

from ...board.base.errors import UsageError
from ...recipe import formats
from ...recipe.fields import File
from ...recipe.sources import OnnxSource
from ...store.digests import Hashed
from ..context import Context
from ..gather import GatherInputs
from ..network import Model
from . import ReadInputs


def read_model(context: Context, source: OnnxSource, file: Hashed) -> tuple[Model, dict[str, tuple[str, Hashed]]]:
    """The model, and its data files with their origins."""
    if formats.identify(file.path) not in (None, "onnx"):
        formats.require(file.path, "onnx")
    path = file.path
    found = context.run(ReadInputs(file, path.name, path)).result
    if not source.data and (source.model.path or not found.data):
        origins = {name: Path(name).name for name in found.data}
        data = {name: _beside(context, path, name) for name in found.data}
    else:
        wanted = _data_files(context, source, path, found.data)
        origins = {name: each.origin for name, each in wanted.items()}
        with context.journal.step("fetch data"):
            data = {name: context.fetcher.fetch(each) for name, each in wanted.items()}
        path = context.run(GatherInputs({path.name: file, **data})).folder / path.name
    if data:
        context.run(ReadInputs(file, path.name, path, {name: each.size for name, each in data.items()}), "read data")
    model = Model(path.absolute(), {path.name: file, **data}, found.inputs, found.outputs, found.quantized)
    return model, {f"data:{name}": (origins[name], each) for name, each in data.items()}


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
