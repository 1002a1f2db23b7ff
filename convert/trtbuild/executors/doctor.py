"""What this machine has of all that building needs, and how to get the rest."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ..board.base import cuda
from ..board.base.errors import Error
from ..board.base.trt import RTX, STANDARD
from ..board.builders import program, trtexec
from ..board.targets import Target
from ..board.targets.probe import LOAD_FIX, find_installations, load_failure
from ..board.toolchain.toolchain import Tool, toolchain_report
from .hosts import read_hosts

_PRODUCTS = (
    ("TensorRT-RTX", RTX, "pip install tensorrt-rtx (Linux on x86-64)"),
    ("TensorRT", STANDARD, "a board has its own; for a desktop GPU, install it or set BUILD_ENGINE_PYTHON"),
)


def examine(target: Target, hosts: Path | None) -> dict[str, list[Tool]]:
    """By what they are needed for. It opens no connection."""
    return {
        "engines": list(_for_engines()),
        "boards": list(_for_boards(hosts)),
        "plugins": toolchain_report(target),
    }


def _for_engines() -> Iterator[Tool]:
    for name, flavor, fix in _PRODUCTS:
        try:
            found = find_installations(flavor)
            failure = load_failure(flavor)
            if found:
                yield Tool(name, found[0].path, found[0].version)
            if failure or not found:
                yield Tool(name, problem=failure or "not found", fix=LOAD_FIX if failure else fix)
        except Error as error:
            yield Tool(name, problem=error.message, fix=fix)
    path = program.find(trtexec.PROGRAM)
    yield Tool("trtexec", path) if path else Tool("trtexec", problem="not found", fix="needed only with no bindings")
    try:
        gpu = cuda.current_gpu()
        yield Tool("GPU", gpu.name, gpu.compute_capability)
    except Error as error:
        yield Tool("GPU", problem=error.message, fix="TensorRT-RTX builds without one; the GPU checks are then skipped")


def _for_boards(path: Path | None) -> Iterator[Tool]:
    ssh = shutil.which("ssh")
    yield Tool("ssh", ssh) if ssh else Tool("ssh", problem="not found", fix="`apt install openssh-client`")
    try:
        hosts = read_hosts(path)
    except Error as error:
        yield Tool("hosts file", problem=error.message, fix=error.fix)
        return
    if hosts.by_target:
        yield Tool("hosts file", str(hosts.path), ", ".join(hosts.by_target))
    else:
        yield Tool("hosts file", problem="it names no board", fix=hosts.advice("TARGET"))
