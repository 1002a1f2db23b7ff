"""Finds the compilers and build tools: those named by the environment, then pip's, then the system's."""

import glob
import os
import platform
import re
import shutil
import sys
import tempfile
from typing import Callable, Iterable, List, NamedTuple, Optional

from ..base.errors import Error, UnavailableError, UsageError
from ..base.versions import parts
from ..targets import Target
from .headers import find_headers
from .process import run

_EXTRA = "install build-engine's `cuda` extra"
_OLDEST_CMAKE = (3, 10)


class Tool(NamedTuple):
    """One line of `doctor`. It can be used if `problem` is None."""

    name: str
    path: str = ""
    version: str = ""
    problem: Optional[str] = None
    fix: Optional[str] = None


class Toolchain(NamedTuple):
    cxx: Tool
    nvcc: Tool
    cmake: Tool
    ninja: Tool
    cuobjdump: Tool
    readelf: Tool


def host_arch() -> str:
    return platform.machine()


def toolchain_report(target: Target, headers: Optional[str] = None) -> List[Tool]:
    """All that compiling plugins for `target` needs, found or not."""
    try:
        found = find_headers(headers, target)
        last = Tool("TensorRT headers", found.folder, found.version)
    except Error as error:
        last = Tool("TensorRT headers", problem=error.message, fix=error.fix)
    return [*find_toolchain(target), last]


def require_toolchain(target: Target, toolchain_file: Optional[str] = None) -> Toolchain:
    toolchain = find_toolchain(target, toolchain_file)
    lacking = [tool for tool in toolchain if tool.problem]
    if lacking:
        raise UnavailableError(
            "plugins cannot be compiled here",
            [(tool.name, str(tool.problem)) for tool in lacking],
            "\n".join(dict.fromkeys(str(tool.fix) for tool in lacking)),
        )
    return toolchain


def find_toolchain(target: Target, toolchain_file: Optional[str] = None) -> Toolchain:
    cmake = _first(
        "cmake",
        [*_from_pip("cmake/data/bin/cmake"), "cmake"],
        f"{_EXTRA}, or `apt install cmake`",
        lambda version: "is older than 3.10" if parts(version) < _OLDEST_CMAKE else None,
    )
    cxx = os.environ.get("CXX")
    nvcc = os.environ.get("CUDACXX")
    if toolchain_file and not cmake.problem:
        named = _compilers_in(toolchain_file, cmake)
        cxx = named[0] or cxx
        nvcc = named[1] or nvcc
    home = os.environ.get("CUDA_HOME")
    nvcc = nvcc or (os.path.join(home, "bin", "nvcc") if home else None)
    cuda = _first(
        "nvcc",
        [nvcc] if nvcc else _cuda_programs("nvcc"),
        f"install the target's CUDA toolkit and set CUDACXX to its nvcc; for CUDA 13, {_EXTRA}",
        lambda version: _newer_than_target(version, target),
    )
    package = "g++-aarch64-linux-gnu" if "aarch64" in (cxx or "") else "g++"
    return Toolchain(
        _first("c++", [cxx] if cxx else ["g++", "c++"], f"`apt install {package}`, or set CXX to a compiler's path"),
        cuda,
        cmake,
        _first(
            "ninja",
            [os.path.join(os.path.dirname(sys.executable), "ninja"), "ninja"],
            f"{_EXTRA}, or `apt install ninja-build`",
        ),
        find_cuobjdump(os.path.dirname(cuda.path)),
        find_readelf(),
    )


def find_cuobjdump(beside: str = "") -> Tool:
    nearest = [os.path.join(beside, "cuobjdump")] if beside else []
    return _first("cuobjdump", nearest + _cuda_programs("cuobjdump"), f"{_EXTRA}, or the CUDA toolkit")


def find_readelf() -> Tool:
    return _first("readelf", ["readelf"], "`apt install binutils`")


def cuda_root(nvcc: Tool) -> str:
    """As nvcc itself sees it, since the program on PATH is often a wrapper."""
    found = re.search(r"^#\$ TOP=(.+)", run([nvcc.path, "--dryrun", "-x", "cu", "-E", os.devnull]).output, re.MULTILINE)
    return os.path.realpath(found.group(1) if found else os.path.dirname(os.path.dirname(nvcc.path)))


def identify(compiler: str) -> str:
    """A compiler's name and version, for the manifest and for cache keys."""
    output = run([compiler, "--version"]).output
    return "nvcc " + _version_in(output) if output.startswith("nvcc") else output.partition("\n")[0]


def _from_pip(pattern: str) -> List[str]:
    return [path for entry in sys.path if entry for path in glob.glob(os.path.join(glob.escape(entry), pattern))]


def _cuda_programs(name: str) -> List[str]:
    versioned = sorted(glob.glob(f"/usr/local/cuda-*/bin/{name}"), reverse=True)
    return [*_from_pip(f"nvidia/cu*/bin/{name}"), name, f"/usr/local/cuda/bin/{name}", *versioned]


def _first(
    name: str, candidates: Iterable[str], fix: str, objection: Callable[[str], Optional[str]] = lambda version: None
) -> Tool:
    refused = []
    candidates = list(candidates)
    for path in (os.path.abspath(found) for found in map(shutil.which, candidates) if found):
        try:
            ran = run([path, "--version"])
            version = _version_in(ran.output) if ran.status == 0 else ""
        except UnavailableError:
            version = ""
        reason = objection(version) if version else "does not run"
        if not reason:
            return Tool(name, path, version)
        refused.append(Tool(name, path, version, f"{path} {reason}", fix))
    absent = f"'{candidates[0]}' was not found" if len(candidates) == 1 else "not found"
    return refused[0] if refused else Tool(name, problem=absent, fix=fix)


def _version_in(output: str) -> str:
    found = re.search(r", V(\d+(?:\.\d+)+)", output) or re.search(r"(\d+(?:\.\d+)+)", re.sub(r"\(.*?\)", "", output))
    return found.group(1) if found else ""


def _newer_than_target(version: str, target: Target) -> Optional[str]:
    if not target.cuda:
        return None
    # A desktop driver runs every CUDA of its major release. A board's is tied to the one it shipped with.
    have = parts(target.cuda)[: 2 if target.arch == "aarch64" else 1]
    newer = parts(version)[: len(have)] > have
    return f"is CUDA {version}, and {target.name} runs nothing newer than {target.cuda}" if newer else None


def _compilers_in(toolchain_file: str, cmake: Tool) -> List[str]:
    """The C++ and CUDA compilers that the file chooses; empty where it leaves the choice open."""
    if not os.path.isfile(toolchain_file):
        raise UsageError(f"the toolchain file {toolchain_file} does not exist", fix="check its path")
    with tempfile.NamedTemporaryFile("w", suffix=".cmake") as script:
        script.write('include("${FILE}")\nmessage("cxx=${CMAKE_CXX_COMPILER}\\ncuda=${CMAKE_CUDA_COMPILER}")\n')
        script.flush()
        output = run([cmake.path, "-DFILE=" + os.path.abspath(toolchain_file), "-P", script.name]).output
    found = re.search(r"^cxx=(.*)\ncuda=(.*)", output, re.MULTILINE)
    if not found:
        raise UsageError(f"CMake cannot read {toolchain_file}", [("cause", output.strip())], "correct that file")
    return list(found.groups())
