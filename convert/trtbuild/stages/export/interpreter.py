"""The Python that exports a model: which one it is, and whether it has what that takes."""

import os
import shutil
import sys

from ...board.base import child
from ...board.base.errors import UnavailableError
from ...board.base.json_types import Json
from ...sources.jobs.original import install_command
from ..context import Context

_MODULES = {  # by kind, form or exporter
    "pytorch": ("torch", "onnx"),
    "tensorflow": ("tensorflow", "tf2onnx", "onnx"),
    "ultralytics": ("ultralytics", "torch", "torchvision", "onnx"),
    "torchvision": ("torchvision",),
    "timm": ("timm", "safetensors"),
    "transformers": ("transformers",),
    "pt2": ("onnxscript",),
    "dynamo": ("onnxscript",),
}
# Distributions whose names start like these have a say too, where they are installed.
_ALSO = ("numpy", "protobuf", "safetensors", "timm", "keras", "tf-", "h5py", "ai-edge-litert")


def choose(context: Context, named: str | None) -> str:
    python = os.path.expanduser(named or os.environ.get("BUILD_ENGINE_FRAMEWORK_PYTHON") or sys.executable)
    # Never resolved: an environment's python is a link to one that lacks its packages.
    found = shutil.which(str(context.loaded.locate(python).absolute()) if named and os.sep in python else python)
    if found is None:
        where = "`source.python`" if named else "BUILD_ENGINE_FRAMEWORK_PYTHON"
        raise UnavailableError(
            f"{where} names {python}, and there is no such program", fix="name an interpreter, such as VENV/bin/python"
        )
    return os.path.join(os.getcwd(), found)


def framework_versions(python: str, request: Json) -> Json:
    """The versions that decide the export. For a factory, which may use anything, also a digest of all packages."""
    needs = (_MODULES.get(request.get(key) or "", ()) for key in ("kind", "form", "exporter"))
    modules = list(dict.fromkeys(module for need in needs for module in need))
    if (request.get("weights") or "").endswith(".safetensors") and "safetensors" not in modules:
        modules.append("safetensors")
    question = {"modules": modules, "packages": [*modules, *_ALSO], "contents": request["runs_code"]}
    found = child.run_job(
        "trtbuild.sources.jobs.installed:find_packages", question, "the search for packages", python=python
    )
    if found["missing"]:
        raise UnavailableError(
            f"exporting {request['origin']} needs {', '.join(found['missing'])}, which {python} does not have",
            [("or", "name an interpreter that has it in `source.python` or BUILD_ENGINE_FRAMEWORK_PYTHON")],
            install_command(*found["missing"], python=python),
        )
    return {**found["versions"], "installed packages": found["contents"]}
