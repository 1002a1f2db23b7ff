"""The last check, on request: does TensorRT itself load the engine here? It aborts on bad input, so a child tries."""

import os
from typing import Any, List, Sequence

from ..base import cuda
from ..base.check import PASS, Check, from_error
from ..base.child import Progress, run_job
from ..base.errors import Error, UnavailableError
from ..base.json_types import Json
from ..base.trt import Library
from ..base.versions import agree
from ..formats.plan import Inspection
from ..targets import Target
from ..targets.probe import loaded_version
from ..toolchain.loading import load_libraries
from .compatibility import Origin

_KEPT: List[Any] = []  # freeing an engine can itself crash, and the child is about to end


def check_load(plan: Inspection, plugins: Sequence[str], origin: Origin, target: Target) -> Check:
    request = {
        "path": os.path.abspath(plan.path),
        "plugins": [os.path.abspath(plugin) for plugin in plugins],
        "flavor": plan.flavor,
        "version": plan.version,
        "version_compatible": origin.version_compatible,
        "options": {"dla_core": origin.dla_core},
        "compute_capabilities": [*(plan.compute_capabilities or ()), *target.compute_capabilities],
    }
    try:
        loaded_by = run_job("trtbuild.board.verify.load:job", request, "the trial load")["loaded_by"]
    except Error as error:
        return from_error("load", error)
    return Check("load", PASS, f"loaded by {loaded_by}", "loads", "loads")


def job(request: Json, _progress: Progress) -> Json:
    """A refusal says something about the file only on a machine that it was built for. Elsewhere it is undecided."""
    gpu = cuda.current_gpu()  # with no GPU, TensorRT crashes on good and bad files alike
    library = Library(request["flavor"])
    version = loaded_version(library)
    here = f"{library.flavor} {version} on {gpu.name} ({gpu.compute_capability})"
    elsewhere = UnavailableError(f"it cannot be tried with {here}", fix="run `verify --load` on the target")
    if not agree(version, request["version"]) and not request["version_compatible"]:
        raise elsewhere
    try:
        _deserialize(library, request)
    except Error as error:
        if gpu.compute_capability not in request["compute_capabilities"]:
            raise elsewhere from error
        raise
    return {"loaded_by": here}


def _deserialize(library: Library, request: Json) -> None:
    load_libraries(library, request["plugins"])
    runtime = library.runtime(request)
    with open(request["path"], "rb") as file:
        engine = runtime.deserialize_cuda_engine(file.read())
    if engine is None:
        raise Error("TensorRT refused the engine", [("log", "\n".join(library.errors))], "rebuild it on this machine")
    _KEPT.append((runtime, engine))  # an engine must not outlive its runtime
