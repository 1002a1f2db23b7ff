"""A workspace that fits a board's free memory, and the error for a build that ran out of either."""

import re
from typing import Optional

from ..base.errors import Error
from .configure import DEFAULT_WORKSPACE_MIB
from .request import Request

MEMINFO = "/proc/meminfo"

_SHARES_HOST_MEMORY = ("5.3", "6.2", "7.2", "8.7", "10.1", "11.0", "12.1")  # the GPUs of Jetson, DRIVE and DGX Spark
_LEAST_MIB = 16
# The kernel ends a process with signal 9 when memory runs out. A wrapper script passes that on as exit code 137.
_KILLED = r"ended (by SIGKILL|with signal 9|with exit code 137)\b"
_NO_MEMORY = r"(?i)out.?of.?memory|bad_alloc|MemoryError|ErrorMemoryAllocation|cannot allocate|insufficient memory"
_NO_WORKSPACE = r"(?i)sufficient (workspace|scratch)|increasing (the )?workspace|exceeded mem budget"


def available_mib() -> Optional[int]:
    """Unlike CUDA's figure, this counts the file cache, which the kernel gives up on demand."""
    try:
        with open(MEMINFO) as file:
            found = re.search(r"^MemAvailable:\s*(\d+) kB", file.read(), re.MULTILINE)
    except OSError:
        return None
    return int(found.group(1)) >> 10 if found else None


def with_fitting_workspace(request: Request) -> Request:
    """TensorRT's default is all of the GPU's memory, which on a board is also the system's and the builder's own."""
    is_shared = request.machine.compute_capability in _SHARES_HOST_MEMORY
    available = available_mib() if is_shared and "workspace_mib" not in request.options else None
    if available is None:
        return request
    # A power of two, so that small changes in free memory do not change which kernels are tried.
    workspace = 1 << (max(available // 2, _LEAST_MIB).bit_length() - 1)
    if request.machine.builder != "rtx" and not request.since(8, 4):
        workspace = min(workspace, DEFAULT_WORKSPACE_MIB)
    return request._replace(options={**request.options, "workspace_mib": workspace})


def memory_error(error: Error, request: Request) -> Optional[Error]:
    """What to raise in place of a builder's `error`, if memory was its cause."""
    log = "\n".join([error.message, *(text for _, text in error.details)])
    workspace = request.options.get("workspace_mib")
    is_reported = re.search(_NO_MEMORY, log)
    if is_reported or re.search(_KILLED, log):
        message = "the build ran out of memory" if is_reported else "the build probably ran out of memory"
        lower = f"`workspace_mib: {max(workspace // 2, 1) if workspace else DEFAULT_WORKSPACE_MIB}`"
        fix = f"set {lower} in the target's `options`, stop other programs, add swap, or lower the largest profile"
    elif re.search(_NO_WORKSPACE, log):
        message = "a layer needs more workspace than the build had"
        fix = "free some memory and raise `workspace_mib` in the target's `options`, or lower the largest profile"
    else:
        return None
    details = [("error", error.message), *error.details]
    details.append(("workspace", f"{workspace} MiB" if workspace else "the builder's default"))
    available = available_mib()
    if available is not None:
        details.append(("memory", f"{available} MiB of the system's is free"))
    return Error(message, details, fix)
