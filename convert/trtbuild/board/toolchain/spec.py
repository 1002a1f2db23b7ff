"""What to build and how, the flags that follow from it, and what comes out."""

import os
import re
from typing import List, NamedTuple, Optional, Sequence, Tuple

from ..base.errors import UsageError
from ..base.json_types import Json
from ..base.text import did_you_mean

# By build type: the host compiler's flags and nvcc's, which has no -Os.
BUILD_TYPES = {
    "Release": (("-O3", "-DNDEBUG"), ("-O3", "-DNDEBUG")),
    "RelWithDebInfo": (("-O2", "-g", "-DNDEBUG"), ("-O2", "-g", "-DNDEBUG")),
    "MinSizeRel": (("-Os", "-DNDEBUG"), ("-O1", "-DNDEBUG")),
    "Debug": (("-O0", "-g"), ("-O0", "-g")),
}

# CMake pastes flags, and often definitions, into shell commands, so they hold nothing that a shell would act on.
_FLAG = r"[A-Za-z0-9_=+,./:%-]+"
_VALUE = r"[\w=+,./:%@ -]*"
_TARGET = r"[A-Za-z0-9_][A-Za-z0-9_.+-]*"
_OURS = r"CMAKE_(BUILD_TYPE|TOOLCHAIN_FILE|MAKE_PROGRAM|CUDA_ARCHITECTURES|\w+_(FLAGS\w*|COMPILER(_LAUNCHER|_ARG1)?))"


class PluginSpec(NamedTuple):
    source: str  # a CMake project's folder, a git URL if `commit` is set, or a prebuilt library
    commit: Optional[str] = None
    subdirectory: str = ""  # where in the source CMakeLists.txt is
    build_type: str = "Release"
    cxx_flags: Tuple[str, ...] = ()  # these follow the build type's own, and so overrule them
    cuda_flags: Tuple[str, ...] = ()
    definitions: Tuple[Tuple[str, str], ...] = ()
    cmake_targets: Tuple[str, ...] = ()  # default: every shared library of the project
    headers: Optional[str] = None  # TensorRT's root or include folder
    toolchain_file: Optional[str] = None

    @property
    def is_prebuilt(self) -> bool:
        return self.commit is None and os.path.isfile(self.source)


class Plugin(NamedTuple):
    """A library that passed its audit. All of it is plain JSON."""

    path: str
    record: Json  # an item of the manifest's `plugins`
    checks: List[Json]  # items of the manifest's `checks`, each passed or skipped

    def within(self, folder: str) -> "Plugin":
        return self._replace(path=os.path.join(folder, os.path.basename(self.path)))


def unoptimised_spec(spec: PluginSpec) -> PluginSpec:
    """The same build at -O0. The build type stays, as projects change definitions and names with it."""
    return spec._replace(cxx_flags=(*spec.cxx_flags, "-O0"), cuda_flags=(*spec.cuda_flags, "-O0"))


def cxx_flags(spec: PluginSpec) -> List[str]:
    return _one_level([*BUILD_TYPES[spec.build_type][0], *spec.cxx_flags])


def cuda_flags(spec: PluginSpec) -> List[str]:
    return _one_level([*BUILD_TYPES[spec.build_type][1], *spec.cuda_flags])


def _one_level(flags: Sequence[str]) -> List[str]:
    """Keeps the last -O alone, since nvcc objects to two."""
    forwarded = {i + 1 for i, flag in enumerate(flags) if re.fullmatch(r"-X\w+|--\w+-options", flag)}
    levels = [i for i, flag in enumerate(flags) if flag.startswith("-O") and i not in forwarded]
    return [flag for i, flag in enumerate(flags) if i not in levels[:-1]]


def validate(spec: PluginSpec) -> None:
    if spec.build_type not in BUILD_TYPES:
        raise UsageError(
            f"'{spec.build_type}' is not a build type{did_you_mean(spec.build_type, BUILD_TYPES)}",
            fix="use one of " + ", ".join(BUILD_TYPES),
        )
    for flag in (*spec.cxx_flags, *spec.cuda_flags):
        _require(_FLAG, flag, "a compiler flag", "give one flag an item, of letters, digits and _=+,./:%-")
    for target in spec.cmake_targets:
        _require(_TARGET, target, "a CMake target", "use the name that add_library() is given")
    for name, value in spec.definitions:
        _require(r"[A-Za-z_][A-Za-z0-9_]*", name, "a definition's name", "use letters, digits and _, with no -D")
        if re.fullmatch(_OURS, name):
            raise UsageError(
                f"{name} cannot be among a plugin's definitions",
                fix="use build_type, cxx_flags, cuda_flags or toolchain_file; GPUs come from the target, and "
                "compilers from CXX and CUDACXX",
            )
        for item in value.split(";") if name.endswith("_PATH") else [value]:
            _require(_VALUE, item, f"the value of {name}", "use letters, digits, spaces and _=+,./:%@-")
    if spec.commit is not None:
        _require(r"[0-9a-fA-F]{40}", spec.commit, "a pinned commit", "give all 40 digits: a branch or tag can move")
    elif re.match(r"\w+://|[\w.-]+@[\w.-]+:", spec.source):
        raise UsageError(f"{spec.source} has no pinned commit", fix="add `commit` with its 40 digits")
    if os.path.isabs(spec.subdirectory) or ".." in spec.subdirectory.split("/"):
        raise UsageError(f"'{spec.subdirectory}' is not inside the plugin's source", fix="give a path within it")


def _require(pattern: str, text: str, what: str, fix: str) -> None:
    if not re.fullmatch(pattern, text):
        raise UsageError(f"{text!r} cannot be {what}", fix=fix)
