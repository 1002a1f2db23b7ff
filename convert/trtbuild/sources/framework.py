"""PyTorch, TensorFlow and Ultralytics, which are exported and run in a child process."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..board.base import child
from ..board.base.errors import Error
from ..board.base.json_types import Json
from ..graph.constants import Array
from ..graph.outline import Signature
from ..store.journal import note_read, progress
from .exported import Exported

Feed = dict[str, Array]


def export(request: Json, paths: Mapping[str, Path], folder: Path) -> Exported:
    result = _run("export", {**request, "out": str(folder)}, "the export")
    for path in sorted(set(result["modules"]) - set(map(os.path.abspath, paths.values()))):
        note_read(path)
    return Exported(**result["source_metadata"])


def run_original(request: Json, inputs: Signature, outputs: Signature, feeds: list[Feed]) -> list[Feed]:
    """What the model gives in its own framework, by the exported model's tensor names."""
    if not feeds:
        return []
    names = [tensor["name"] for tensor in inputs]
    wanted = [tensor["name"] for tensor in outputs]
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        paths = [f"{folder}/{index}.npz" for index in range(len(feeds))]
        for path, feed in zip(paths, feeds, strict=True):
            np.savez(path, *(feed[name] for name in names))
        result = _run("run", {**request, "names": names, "feeds": paths}, "running the original model")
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


def _run(job: str, request: Json, what: str) -> Json:
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        message = {**request, "scratch": scratch}
        return child.run_job(f"trtbuild.sources.jobs.entry:{job}", message, what, progress, request["python"])
