"""Drives CMake and Ninja, with everything stated and nothing left to a default."""

import os
import re
from typing import Dict, List, Sequence

from ..base.child import Progress
from ..base.errors import Error, UsageError
from ..base.versions import parts
from ..targets import Target
from .commands import Commands, read_commands
from .findings import abridge
from .headers import Headers
from .process import run
from .spec import BUILD_TYPES, PluginSpec, cuda_flags, cxx_flags
from .toolchain import Toolchain, cuda_root

_RECORD = "-frecord-gcc-switches"
_KNOWS_ARCHITECTURES = (3, 18)
_LOG_LINES = 20


def settings(spec: PluginSpec, target: Target, tools: Toolchain) -> Dict[str, str]:
    """The CMake variables that decide what code comes out, apart from paths."""
    gpus = [gpu.replace(".", "") for gpu in target.compute_capabilities]
    cuda = [*cuda_flags(spec), "-Xcompiler=" + _RECORD]
    if parts(tools.nvcc.version) >= (11,):
        cuda.append("--objdir-as-tempdir")  # or a temporary file's random name ends up in the library
    if parts(tools.cmake.version) < _KNOWS_ARCHITECTURES:
        cuda += [f"-gencode=arch=compute_{gpu},code=sm_{gpu}" for gpu in gpus]
    plain_c = [flag for flag in cxx_flags(spec) if re.match(r"-(O|g|[DU].)", flag)]
    # The build type's own variables, since projects commonly overwrite CMAKE_CXX_FLAGS.
    kind = spec.build_type.upper()
    return {
        "CMAKE_BUILD_TYPE": spec.build_type,
        f"CMAKE_C_FLAGS_{kind}": " ".join([*plain_c, _RECORD]),
        f"CMAKE_CXX_FLAGS_{kind}": " ".join([*cxx_flags(spec), _RECORD]),
        f"CMAKE_CUDA_FLAGS_{kind}": " ".join(cuda),
        f"CMAKE_SHARED_LINKER_FLAGS_{kind}": "-Wl,--no-undefined",
        f"CMAKE_MODULE_LINKER_FLAGS_{kind}": "-Wl,--no-undefined",
        "CMAKE_CUDA_ARCHITECTURES": ";".join(gpu + "-real" for gpu in gpus),
        # In a bundle the libraries lie side by side, each under one plain name.
        "CMAKE_PLATFORM_NO_VERSIONED_SONAME": "ON",
        "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
        "CMAKE_INSTALL_RPATH": "$ORIGIN",
        **dict(spec.definitions),
    }


class Project:
    """One build folder. `name` is the source as the user knows it, and `spec.source` the copy that is built."""

    def __init__(self, name: str, spec: PluginSpec, tools: Toolchain, folder: str) -> None:
        self.name = name
        self.spec = spec
        self.tools = tools
        self.folder = folder
        self.environment: Dict[str, str] = {}

    def configure(self, target: Target, headers: Headers, progress: Progress) -> None:
        spec = self.spec
        tools = self.tools
        cuda = cuda_root(tools.nvcc)
        tensorrt = re.sub(r"/include(/[^/]+-linux-gnu)?$", "", headers.folder)
        # Naming a folder that the compiler searches anyway breaks the order of its own headers.
        wanted = (headers.folder, os.path.join(cuda, "include"))
        includes = ";".join(path for path in wanted if not re.fullmatch(r"/usr/include(/[^/]+-linux-gnu)?", path))
        variables = {
            "CMAKE_MAKE_PROGRAM": tools.ninja.path,
            "CMAKE_CXX_COMPILER": tools.cxx.path,
            "CMAKE_CUDA_COMPILER": tools.nvcc.path,
            "CMAKE_CUDA_HOST_COMPILER": tools.cxx.path,
            "CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES": includes,
            "CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES": includes,
            "CUDAToolkit_ROOT": cuda,
            "CUDA_TOOLKIT_ROOT_DIR": cuda,
            "TENSORRT_ROOT": tensorrt,
            "TENSORRT_INCLUDE_DIR": headers.folder,
            **({"CMAKE_TOOLCHAIN_FILE": os.path.abspath(spec.toolchain_file)} if spec.toolchain_file else {}),
            **settings(spec, target, tools),
        }
        # pip's nvcc looks for its libraries in lib64, and has them in lib. A cross-compiler ignores LIBRARY_PATH.
        libraries = [os.path.join(root, "lib") for root in (cuda, tensorrt)]
        self.environment = {"LIBRARY_PATH": os.pathsep.join(libraries), "CMAKE_PREFIX_PATH": tensorrt}
        os.makedirs(self.folder)
        command = [tools.cmake.path, "-GNinja", *(f"-D{name}={value}" for name, value in variables.items())]
        ran = run([*command, os.path.join(spec.source, spec.subdirectory)], self.folder, self.environment)
        if ran.status:
            fix = "correct the project; if it uses files above its folder, name that folder and set `subdirectory`"
            raise Error(f"CMake cannot configure {self.name}", [("log", self._excerpt(ran.output))], fix)
        unused = ran.output.partition("variables were not used by the project")[2].split()
        for name in (name for name, _ in spec.definitions if name in unused):
            progress(f"warning: {self.name} does not use the definition {name}")

    def build_type(self) -> str:
        """The one in force after the project has had its say, which the cache does not show."""
        with open(os.path.join(self.folder, "build.ninja"), encoding="utf-8", errors="replace") as file:
            found = re.search(r"^# Configurations?: ?(.*)", file.read(1 << 14), re.MULTILINE)
        name = found.group(1).strip() if found else ""
        return next((known for known in BUILD_TYPES if known.lower() == name.lower()), name)

    def libraries(self) -> List[str]:
        libraries = self.commands(self.spec.cmake_targets).libraries
        if not libraries:
            raise UsageError(
                f"{self.name} builds no shared library",
                fix="declare it with add_library(NAME SHARED ...), and name that target in cmake_targets",
            )
        return list(libraries)

    def commands(self, targets: Sequence[str]) -> Commands:
        ran = run([self.tools.ninja.path, "-t", "commands", *targets], self.folder)
        if ran.status:
            raise UsageError(f"{self.name} cannot be built as asked", [("cause", ran.output)], "check cmake_targets")
        return read_commands(ran.output, self.folder)

    def compile(self, targets: Sequence[str], progress: Progress) -> None:
        def report(line: str) -> None:
            if re.match(r"\[\d+/\d+\]", line):
                progress(line)

        ran = run([self.tools.ninja.path, "-d", "keeprsp", *targets], self.folder, self.environment, report)
        if not ran.status:
            return
        undefined = re.findall(r"undefined reference to [`'](.+)'|undefined symbol: (.+)", ran.output)
        if undefined:
            raise Error(
                f"{self.name} uses what nothing defines",
                [("undefined", "\n".join(abridge(["".join(each) for each in undefined])))],
                "define it, or link the library that does (nvinfer, for TensorRT's own functions)",
            )
        fix = "correct the source or its flags"
        if re.search(r"wrong format|skipping incompatible|is incompatible with", ran.output):
            fix = "link with libraries that were built for the target's CPU"
        raise Error(f"{self.name} does not compile", [("log", self._excerpt(ran.output))], fix)

    def inputs(self) -> List[str]:
        """Every file that the compilers opened, that CMake ran, or that was linked in, less shared libraries."""
        questions = (["deps"], ["targets", "rule"], ["query", "build.ninja"])
        listed = "\n".join(run([self.tools.ninja.path, "-t", *each], self.folder).output for each in questions)
        paths = {os.path.abspath(os.path.join(self.folder, line.lstrip(" |"))) for line in listed.splitlines()}
        return sorted(path for path in paths if os.path.isfile(path) and not re.search(r"\.so(\.\d+)*$", path))

    def _excerpt(self, output: str) -> str:
        lines = [line for line in output.replace(self.spec.source + "/", "").splitlines() if line.strip()]
        lines = [line[:240] for line in lines if " -o " not in line]  # a whole command line buries the message
        first = next((i for i, line in enumerate(lines) if re.search(r"^FAILED|CMake Error", line)), None)
        return "\n".join(lines[-_LOG_LINES:] if first is None else lines[first : first + _LOG_LINES])
