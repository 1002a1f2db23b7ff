"""Deserializes an engine. TensorRT aborts on bad input, so this runs only in a child process."""

from typing import Any, List, Sequence

from ..base import cuda
from ..base.child import Json, Progress
from ..base.errors import Error, UnavailableError
from ..base.trt import Library
from ..base.versions import agree
from ..targets.probe import loaded_version
from ..toolchain.loading import load_libraries

_KEPT: List[Any] = []  # freeing an engine can itself crash, and the child is about to end


def deserialize(library: Library, path: str, plugins: Sequence[str] = (), allow_host_code: bool = False) -> Any:
    """The runtime and its engine, which must not outlive it. Only for a file that has been verified."""
    load_libraries(library, plugins)
    runtime = library.api.Runtime(library.logger)
    if allow_host_code:
        runtime.engine_host_code_allowed = True
    with open(path, "rb") as file:
        engine = runtime.deserialize_cuda_engine(file.read())
    if engine is None:
        raise Error("TensorRT refused the engine", [("log", "\n".join(library.errors))], "rebuild it on this machine")
    return runtime, engine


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
        loaded = deserialize(library, request["path"], request["plugins"], request["version_compatible"])
    except Error as error:
        if gpu.compute_capability not in request["compute_capabilities"]:
            raise elsewhere from error
        raise
    _KEPT.append(loaded)
    return {"loaded_by": here}
