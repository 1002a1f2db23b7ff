"""PyTorch, TensorFlow and Ultralytics, which are exported and run in a child process."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ...board.base import child
from ...board.base.errors import Error
from ...recipe import formats
from ...sources.exported import MODEL, Exported
from ...store.cache import Json
from ...store.digests import Hashed, code_digest
from ..context import Context
from ..model import Model, describe
from . import interpreter, reads
from .converted import Converted
from .request import Order

if TYPE_CHECKING:
    from ...checks.samples import Feed


def convert(context: Context, order: Order, files: dict[str, Hashed]) -> Converted:
    request, cache = _request(context, order, files), context.cache
    folder = Path(request["folder"])
    given = files | {role: file for role, (_, file) in order.found.items()}

    def make(out: Path) -> Json:
        result = _run(context, "export", {**request, "out": str(out)}, "the export")
        for file in given.values():
            file.require_unchanged()
        known = {os.path.abspath(file.path) for file in given.values()}
        names = [os.path.relpath(path, folder) for path in result["reads"] if path not in known]
        found = {"reads": reads.present_digests(cache, folder, names), "warnings": result["facts"]["warnings"]}
        return {"facts": result["facts"], **found, **describe(out / MODEL)}

    inputs = {
        **{role: file.sha256 for role, file in given.items()},
        "source": order.source.settings(),
        "origin": request["origin"] if request["origin"].startswith("hf://") else Path(request["origin"]).name,
        "build-engine": code_digest("sources/jobs", "sources/formats.py", "graph/types.py"),
        **interpreter.survey(request["python"], request),
    }
    entry = cache.stage("export", reads.fitting_key(cache, "export", inputs, folder), make)
    read = entry.result["reads"]
    found = {f"read:{name}": (name, cache.hash(folder / name)) for name in read if read[name] and name[:3] != "../"}
    facts = Exported(**entry.result["facts"])
    return Converted(Model.of(entry), facts, order.found | found, {**inputs, reads.KEY: read}, request)


def _request(context: Context, order: Order, files: dict[str, Hashed]) -> Json:
    source = order.source
    paths = {role: str(file.path.absolute()) for role, file in files.items()}
    request = {**source.settings(), "weights": None, **paths, **order.request}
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


def run_original(context: Context, request: Json, model: Model, feeds: "list[Feed]") -> "list[Feed]":
    import numpy as np

    if not feeds:
        return []
    names, wanted = [tensor["name"] for tensor in model.inputs], [tensor["name"] for tensor in model.outputs]
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        paths = [f"{folder}/{index}.npz" for index in range(len(feeds))]
        for path, feed in zip(paths, feeds, strict=True):
            np.savez(path, *(feed[name] for name in names))
        result = _run(context, "run", {**request, "names": names, "feeds": paths}, "running the original model")
        answers = []
        for path, given in zip(paths, result["names"], strict=True):
            if sorted(given) != sorted(wanted):
                raise Error(
                    "the original model and its export have different outputs",
                    [("original", ", ".join(given)), ("export", ", ".join(wanted))],
                    "make the model return the same tensors for every input and batch size, and not a list per sample",
                )
            with np.load(path) as stored:
                answers.append({name: stored[f"arr_{given.index(name)}"] for name in wanted})
    return answers


def _run(context: Context, job: str, request: Json, what: str) -> Json:
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        order = {**request, "scratch": scratch}
        return child.run_job(f"trtbuild.sources.jobs.entry:{job}", order, what, context.progress, request["python"])
