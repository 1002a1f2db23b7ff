"""Describes this machine as a target. TensorRT is opened only in child processes."""

import ctypes
import glob
import os
import platform
import re
from typing import List, Optional, Tuple

from ..base import cuda
from ..base.child import Progress, run_job
from ..base.errors import Error, UnavailableError
from ..base.json_types import Json
from ..base.trt import RTX, STANDARD, Library
from .file import safe_name
from .target import Installation, Target

_LIBRARIES = {STANDARD: "libnvinfer.so", RTX: "libtensorrt_rtx.so"}
_MAJORS = {STANDARD: range(12, 4, -1), RTX: range(2, 0, -1)}
_FAMILIES = (("/etc/nv_tegra_release", "jetson"), ("/etc/nvidia/version-ubuntu-rootfs.txt", "drive"))
_BINDINGS = "Python bindings"

LOAD_FIX = (
    "install what the loader misses, or add its folder to LD_LIBRARY_PATH;"
    " on a Jetson, libnvdla_compiler.so is in the package nvidia-l4t-dla-compiler"
)


def probe(name: Optional[str] = None, flavor: Optional[str] = None) -> Target:
    """What cannot be found is left unstated. With both products installed, standard TensorRT is the default."""
    found: Tuple[Installation, ...] = ()
    for candidate in [flavor] if flavor else [STANDARD, RTX]:
        found = find_installations(candidate)
        if found:
            flavor = candidate
            break
    has_bindings = any(one.role == _BINDINGS for one in found)
    gpu = cuda.find_gpu()
    return Target(
        safe_name(name or platform.node()),
        flavor or STANDARD,
        found[0].version if found else None,
        (gpu.compute_capability,) if gpu else (),
        "rtx" if flavor == RTX else "trtexec" if found and not has_bindings else STANDARD,
        platform.machine(),
        platform.system().lower(),
        _family(),
        gpu.cuda if gpu else None,
        gpu.driver if gpu else None,
        gpu.name if gpu else None,
        installations=found,
        multiprocessors=gpu.multiprocessors if gpu else None,
        dla_cores=_dla_cores(gpu),
    )


def require_complete(target: Target) -> None:
    gaps = [] if target.compute_capabilities else [("gpu", "none was found")]
    failure = None if target.tensorrt else load_failure(target.flavor or STANDARD)
    gaps += [] if target.tensorrt else [("tensorrt", failure or "none was found")]
    if gaps:
        fix = "run it on the target; BUILD_ENGINE_PYTHON and LD_LIBRARY_PATH say where to look for TensorRT"
        raise UnavailableError("the description of this machine is incomplete", gaps, LOAD_FIX if failure else fix)


def _dla_cores(gpu: Optional[cuda.Gpu]) -> Optional[int]:
    """Seeing none proves nothing: a container may hide them, and other releases may name them otherwise."""
    return (len(glob.glob("/dev/nvhost-ctrl-nvdla[0-9]")) or None) if gpu else None


def _family() -> Optional[str]:
    if platform.machine() != "aarch64":
        return "desktop"
    return next((family for path, family in _FAMILIES if os.path.exists(path)), None)


def find_installations(flavor: str) -> Tuple[Installation, ...]:
    """The library that Python really loads comes first, then the one that a C++ program gets, then the bindings."""
    in_python, in_system = (answer["found"] for answer in _look(flavor))
    return tuple(Installation(*one) for one in in_python[:-1] + in_system + in_python[-1:])


def load_failure(flavor: str) -> Optional[str]:
    """The loader's error, if a TensorRT is installed and does not load."""
    causes = dict.fromkeys(answer["failure"] for answer in _look(flavor) if answer.get("failure"))
    return "it is installed, and fails to load: " + "; ".join(causes) if causes else None


def _look(flavor: str) -> List[Json]:
    jobs = (f"trtbuild.board.targets.probe:{job}" for job in ("python_job", "system_job"))
    return [run_job(job, {"flavor": flavor}, f"the probe of {flavor}") for job in jobs]


def python_job(request: Json, _progress: Progress) -> Json:
    try:
        library = Library(request["flavor"])
    except UnavailableError as error:
        cause = error.__cause__
        is_absent = isinstance(cause, ModuleNotFoundError) and cause.name == request["flavor"].replace("-", "_")
        return {"found": [], "failure": None if is_absent else str(cause)}
    return {"found": _in_python(library)}


def loaded_version(library: Library) -> str:
    """The version of the library behind imported bindings, whose own often lacks the build number."""
    return _in_python(library)[0].version


def _in_python(library: Library) -> List[Installation]:
    number = re.match(r"[0-9]+(\.[0-9]+){0,3}", library.version)
    if number is None:
        raise Error(f"{library.api.__file__} gives its version as '{library.version}'", fix="reinstall TensorRT")
    return [*_loaded(library.flavor, "loaded by Python"), Installation(_BINDINGS, number.group(), library.api.__file__)]


def system_job(request: Json, _progress: Progress) -> Json:
    name = _LIBRARIES[request["flavor"]]
    failure = None
    for candidate in [name] + [f"{name}.{major}" for major in _MAJORS[request["flavor"]]]:
        try:
            ctypes.CDLL(candidate)
        except OSError as error:
            if not str(error).startswith(candidate + ": cannot open"):  # which is how the loader says "not there"
                failure = str(error)
    found = _loaded(request["flavor"], "on the library path")
    return {"found": found, "failure": None if found else failure}


def _loaded(flavor: str, role: str) -> List[Installation]:
    with open("/proc/self/maps", "rb") as maps:
        mapped = {os.fsdecode(line.rstrip(b"\n").split(None, 5)[-1]) for line in maps}
    paths = sorted(path for path in mapped if os.path.basename(path).startswith(_LIBRARIES[flavor]))
    return [Installation(role, _library_version(path), path) for path in paths]


def _library_version(path: str) -> str:
    library = ctypes.CDLL(path)
    if hasattr(library, "getInferLibBuildVersion"):
        names = (f"getInferLib{part}Version" for part in ("Major", "Minor", "Patch", "Build"))
        return ".".join(str(getattr(library, name)()) for name in names)
    # Older libraries return major * 1000 + minor * 100 + patch, and have the build number only in a symbol's name.
    number = library.getInferLibVersion()
    major, rest = divmod(number, 10000 if number >= 10000 else 1000)
    short = (major, *divmod(rest, 100))
    builds = [b for b in range(256) if hasattr(library, "tensorrt_version_{}_{}_{}_{}".format(*short, b))]
    return ".".join(map(str, (*short, *builds[:1])))
