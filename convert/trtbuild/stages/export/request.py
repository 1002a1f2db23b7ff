"""Works out what a framework source is made of, before any framework is started."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ...board.base.json_types import Json
from ...recipe import formats
from ...recipe.fields import File
from ...recipe.sources import FACTORY, NAMED, PytorchSource, TensorflowSource, UltralyticsSource
from ...store.digests import Hashed
from ...store.fetch import Unfetchable
from ...store.journal import Pending
from ..context import Context
from . import interpreter

Source = PytorchSource | TensorflowSource | UltralyticsSource

_SAVED_MODEL = ("saved_model.pb*", "variables/**/*", "assets/**/*")
_TRANSFORMERS = ("*.json", "*.safetensors", "pytorch_model*.bin", "adapter_model.bin")
_SETTINGS = ["config.json", "preprocessor_config.json"]
_WEIGHTS = (["model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"], ["pytorch_model*.bin*"])


@dataclass(frozen=True)
class Located:
    source: Source
    wanted: dict[str, File]  # still to be fetched
    request: Json  # its `form` is absent where only the fetched file can tell
    found: dict[str, tuple[str, Hashed]] = field(default_factory=dict)


def locate(context: Context, source: Source) -> Located:
    wanted = source.files()
    if isinstance(source.model, File):
        path = context.loaded.locate(source.model.path) if source.model.path else None
        path = path.parent if path and path.name == "saved_model.pb" else path
        if not (path and path.is_dir()):
            return Located(source, wanted, {"origin": source.model.origin})
        if source.model.sha256:
            raise context.loaded.mistake(("source", "model"), "`sha256` pins one file, and this model is a folder")
        form = formats.require(path, source.kind)
        patterns = _SAVED_MODEL if form == "saved-model" else _TRANSFORMERS
        files = sorted({file for pattern in patterns for file in path.glob(pattern) if file.is_file()})
        return _of_folder(context, source, form, source.model.origin, path, files)
    if factory := FACTORY.fullmatch(source.model):
        return Located(source, wanted, {"origin": source.model, "form": "factory", **factory.groupdict()})
    named = NAMED.fullmatch(source.model)
    assert named, "the schema has checked it"
    library = named["library"]
    name = named["name"]
    version = named["version"]
    if library == "hf":
        with context.journal.step("hub"):
            try:
                folder, files = _from_hub(name, version, context.fetcher.offline)
            except Unfetchable as error:
                raise Pending(f"{name} has to be downloaded") if context.fetcher.would_download else error from None
        return _of_folder(context, source, "transformers", f"hf://{name}@{folder.name}", folder, files)
    request = {"origin": source.model, "form": library, "name": name, "version": version}
    request["published"] = "weights" not in wanted
    if library == "timm" and request["published"]:
        wanted["weights"] = File(url=f"hf://timm/{name}{f'@{version}' if version else ''}/model.safetensors")
    return Located(source, wanted, request)


def _from_hub(name: str, revision: str | None, offline: bool) -> tuple[Path, list[Path]]:
    """A folder that is named for the commit, and the files in it that make the model."""
    from huggingface_hub import snapshot_download

    cause = "it has no config.json, or no safetensors or PyTorch weights"
    for weights in _WEIGHTS:
        try:
            folder = Path(
                snapshot_download(name, revision=revision, allow_patterns=_SETTINGS + weights, local_files_only=offline)
            )
        except Exception as error:  # its HTTP library, and so its exceptions, differ between releases
            cause = str(error).split("\n")[0] or type(error).__name__
            continue
        if (folder / "config.json").is_file() and any(any(folder.glob(pattern)) for pattern in weights):
            return folder, sorted({file for pattern in _SETTINGS + weights for file in folder.glob(pattern)})
    cause = "it is not in the cache, and this build is offline" if offline else cause
    fix = "check the name and build online; a private model needs HF_TOKEN"
    raise Unfetchable(f"cannot fetch hf://{name}", [("cause", cause)], fix)


def _of_folder(context: Context, source: Source, form: str, origin: str, folder: Path, files: list[Path]) -> Located:
    wanted = {role: file for role, file in source.files().items() if role != "model"}
    names = {str(file.relative_to(folder)): file for file in files}
    found = {f"model:{name}": (os.path.join(origin, name), context.cache.hash(file)) for name, file in names.items()}
    return Located(source, wanted, {"origin": origin, "form": form, "model": str(folder.absolute())}, found)


def complete(context: Context, located: Located, files: dict[str, Hashed]) -> Json:
    """All that the framework's interpreter is told, once the files are fetched."""
    source = located.source
    paths = {role: str(file.path.absolute()) for role, file in files.items()}
    request = {**source.settings(), "weights": None, **paths, **located.request}
    if "form" not in request:
        request["form"] = formats.require(files["model"].path, source.kind)
    if "weights" in files:
        formats.identify(files["weights"].path)  # for its messages on LFS pointers and damaged files
    fetches = request["form"] == "factory" or (request["form"] == "torchvision" and request["published"])
    return {
        **request,
        "python": interpreter.choose(context, source.python),
        "folder": os.path.realpath(context.loaded.path.parent),
        "runs_code": fetches or request["form"] == "ultralytics-pt",
        "online": fetches and not context.fetcher.offline,
    }
