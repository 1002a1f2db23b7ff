"""The one module that imports TensorRT. Use it only inside a child process (see `child.run_job`)."""

import importlib
import sys
from typing import Any, List, Mapping

from .errors import Error, UnavailableError

STANDARD = "tensorrt"
RTX = "tensorrt-rtx"

_INSTALL = {
    RTX: "pip install tensorrt-rtx (Linux on x86-64)",
    STANDARD: "install TensorRT's Python bindings, or set BUILD_ENGINE_PYTHON to a Python that has them",
}
# TensorRT-RTX logs these on a machine with no GPU, and builds all the same.
_NOISE = ("CUDA driver version is insufficient", "no CUDA-capable device")


def is_noise(message: str) -> bool:
    return any(noise in message for noise in _NOISE)


class Library:
    """An imported TensorRT (`api`) with a logger that keeps its warnings and errors."""

    def __init__(self, flavor: str) -> None:
        try:
            self.api: Any = importlib.import_module(flavor.replace("-", "_"))
        except (ImportError, OSError) as error:
            raise UnavailableError(
                "{} cannot be imported by {}".format(flavor, sys.executable), [("cause", str(error))], _INSTALL[flavor]
            ) from error
        self.flavor = flavor
        self.version = str(self.api.__version__)
        self.errors: List[str] = []
        self.warnings: List[str] = []
        self.placements: List[str] = []  # the lines of a DLA build that say where layers run
        base = self.api.ILogger

        def log(_logger: Any, severity: Any, message: str) -> None:
            if "[DlaLayer]" in message or "[GpuLayer]" in message:
                self.placements.append(message)
            if int(severity) > int(base.Severity.WARNING) or is_noise(message):
                return
            (self.warnings if severity == base.Severity.WARNING else self.errors).append(message.strip())
            print(message, file=sys.stderr, flush=True)  # all that is left if TensorRT aborts next

        self.logger: Any = type("Logger", (base,), {"log": log})()

    def runtime(self, engine: Mapping[str, Any]) -> Any:
        """One that can deserialize the plan of a manifest's `engine`."""
        runtime = self.api.Runtime(self.logger)
        if engine.get("version_compatible"):  # such a plan carries its own runtime
            runtime.engine_host_code_allowed = True
        core = (engine.get("options") or {}).get("dla_core")
        if core is not None:  # a plan does not remember its core
            if core >= runtime.num_DLA_cores:
                raise Error(
                    f"the engine is for DLA core {core}, and this machine has {runtime.num_DLA_cores} cores",
                    fix="build it with a `dla_core` that this machine has, or with none",
                )
            runtime.DLA_core = core
        return runtime
