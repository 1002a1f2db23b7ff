"""The two jobs: export a model to ONNX, and run it in its own framework."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from ...board.base.errors import Error, UsageError
from ...store.user_code import distrust_bytecode, imported_files
from ..exported import MODEL
from .original import Original, explained

_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",  # the reference is FP32 on the CPU, whatever the machine has
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_OFFLINE": "true",
    "YOLO_VERBOSE": "false",
}
_FRAMEWORKS = {"pytorch": "torch", "tensorflow": "tensorflow", "ultralytics": "torch"}


def export(request: dict[str, Any], progress: Callable[[str], None]) -> dict[str, Any]:
    _import_framework(request, progress)
    before = imported_files()
    original = _load(request, progress)
    if refusal := request.get("refusals", {}).get((original.source_metadata.get("head") or {}).get("name")):
        raise UsageError(refusal)
    progress("exporting to ONNX")
    warnings = original.export(os.path.join(request["out"], MODEL))
    source_metadata = {
        **original.source_metadata,
        "warnings": [*original.source_metadata.get("warnings", []), *warnings],
    }
    modules = [path for path in imported_files() - before if not path.startswith(request["scratch"])]
    return {"source_metadata": source_metadata, "modules": modules}


def run(request: dict[str, Any], progress: Callable[[str], None]) -> dict[str, Any]:
    """Each of `feeds` is an .npz of the arrays in `names`, and is replaced by one of the outputs."""
    _import_framework(request, progress)
    numpy = importlib.import_module("numpy")
    original = _load(request, progress)
    names = []
    for index, path in enumerate(request["feeds"]):
        progress(f"running the original model, {index + 1} of {len(request['feeds'])}")
        with numpy.load(path) as stored:
            feed = {name: stored[f"arr_{place}"] for place, name in enumerate(request["names"])}
        shapes = ", ".join(f"{name} {list(value.shape)}" for name, value in feed.items())
        with explained(f"the original model cannot run on {shapes}", "correct the profile or the samples", Error):
            outputs = original.run(feed)
        numpy.savez(path, *outputs.values())
        names.append(list(outputs))
    return {"names": names}


def _import_framework(request: dict[str, Any], progress: Callable[[str], None]) -> None:
    os.environ.update(_ENVIRONMENT, YOLO_CONFIG_DIR=request["scratch"])
    tempfile.tempdir = request["scratch"]  # the modules that a framework generates are not the user's
    os.environ.pop("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", None)
    if not request["online"]:
        os.environ["HF_HUB_OFFLINE"] = "1"
        sys.addaudithook(_refuse_connections)
    framework = _FRAMEWORKS[request["kind"]]
    progress(f"importing {framework}")
    with explained(f"cannot import {framework}", "install it again"):
        importlib.import_module(framework)
    os.chdir(request["folder"])
    distrust_bytecode()


def _load(request: dict[str, Any], progress: Callable[[str], None]) -> Original:
    progress("loading the model")
    with explained(
        f"cannot load {request['origin']}", "check the model, and that this version of its framework reads it"
    ):
        original: Original = importlib.import_module(f"{__package__}.{request['kind']}").load(request)
    return original


def _refuse_connections(event: str, arguments: tuple[Any, ...]) -> None:
    to_a_host = event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)
    if to_a_host or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise ConnectionRefusedError("this export is offline and opens no connection")
