"""Finds the C++ runtime's sources, and compiles and installs them with this machine's tools."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, List, Mapping, Tuple

from ..base.child import Progress
from ..base.errors import Error, UnavailableError
from ..base.versions import parts
from ..targets import Target
from .headers import find_headers
from .process import run
from .toolchain import cuda_root, find_toolchain, host_arch

PACKED = "trtbuild/board/toolchain/cpp/"  # in the wheel, and in the zipapp

_PARTS = ("CMakeLists.txt", "cmake/*", "example/*", "include/trtbuild/*", "src/**/*", "tools/*")
_OLDEST_TENSORRT = (8, 2)
_KNOWS_SOURCE_OPTION = (3, 13)
_MOST_JOBS = 8
_LOG_LINES = 20


def runtime_sources() -> Dict[str, bytes]:
    """The CMake project's files by name: from the zipapp, the installed package, or `runtime/` of the checkout."""
    root = Path(os.path.abspath(__file__)).parents[3]
    if root.is_file():
        with zipfile.ZipFile(str(root)) as archive:
            return {name[len(PACKED) :]: archive.read(name) for name in archive.namelist() if name.startswith(PACKED)}
    for folder in (root / PACKED, root.parent / "runtime"):
        if (folder / "include" / "trtbuild" / "runtime.hpp").is_file():
            files = sorted(path for pattern in _PARTS for path in folder.glob(pattern) if path.is_file())
            return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
    raise UnavailableError("the sources of build-engine's C++ runtime are missing", fix="install build-engine again")


def write_sources(folder: str) -> None:
    for name, content in runtime_sources().items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)


def install_runtime(prefix: str, verify_only: bool, definitions: Mapping[str, str], progress: Progress) -> None:
    """`definitions` are CMake variables, which take the place of what is found here."""
    tools = find_toolchain(Target("this machine", arch=host_arch()))
    lacking = [tool for tool in (tools.cxx, tools.cmake) if tool.problem]
    if lacking:
        rows = [(tool.name, str(tool.problem)) for tool in lacking]
        raise UnavailableError("the runtime cannot be compiled here", rows, "\n".join(str(t.fix) for t in lacking))
    variables = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": os.path.abspath(prefix),
        "TRTBUILD_VERIFY_ONLY": "ON" if verify_only else "OFF",
    }
    if "CMAKE_TOOLCHAIN_FILE" not in definitions:
        variables["CMAKE_CXX_COMPILER"] = tools.cxx.path
    if not verify_only and not {"TENSORRT_ROOT", "TENSORRT_INCLUDE_DIR"} & set(definitions):
        variables["TENSORRT_INCLUDE_DIR"] = _tensorrt_headers()
    if not verify_only and not tools.nvcc.problem:
        variables["CUDAToolkit_ROOT"] = cuda_root(tools.nvcc)
    generator = [] if tools.ninja.problem else ["-GNinja", "-DCMAKE_MAKE_PROGRAM=" + tools.ninja.path]
    os.makedirs(prefix, exist_ok=True)  # so that a wrong one shows before the compiler runs
    with tempfile.TemporaryDirectory(prefix="build-engine-") as work:
        source = os.path.join(work, "source")
        build = os.path.join(work, "build")
        write_sources(source)
        place = ("-S" if parts(tools.cmake.version) >= _KNOWS_SOURCE_OPTION else "-H") + source
        settings = [f"-D{name}={value}" for name, value in {**variables, **definitions}.items()]
        ran = run([tools.cmake.path, place, "-B" + build, *generator, *settings], on_line=progress)
        if ran.status:
            fix = "`apt install libssl-dev nlohmann-json3-dev` gives its two libraries; -D NAME=VALUE sets a variable"
            raise UnavailableError("CMake cannot configure the runtime", _excerpt(ran.output, "CMake Error"), fix)
        jobs = f"-j{min(os.cpu_count() or 1, _MOST_JOBS)}"
        ran = run([tools.cmake.path, "--build", build, "--target", "install", "--", jobs], on_line=progress)
        if ran.status:
            fix = f"check that {prefix} can be written, and that the headers of TensorRT and CUDA are whole"
            raise Error("the runtime cannot be compiled and installed", _excerpt(ran.output, "rror"), fix)


def _tensorrt_headers() -> str:
    found = find_headers(None, Target("this machine", "tensorrt", arch=host_arch()))
    if parts(found.version) < _OLDEST_TENSORRT:
        message = f"the runtime needs TensorRT 8.2 or later, and the headers in {found.folder} are of {found.version}"
        raise UnavailableError(message, fix="give --verify-only, and load the engine with TensorRT itself")
    return found.folder


def _excerpt(output: str, mark: str) -> List[Tuple[str, str]]:
    lines = [line[:240] for line in output.splitlines() if line.strip() and " -o " not in line]
    first = next((number for number, line in enumerate(lines) if mark in line), max(len(lines) - _LOG_LINES, 0))
    return [("log", "\n".join(lines[first : first + _LOG_LINES]))]
