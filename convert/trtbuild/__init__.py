"""From a YAML recipe to verified TensorRT engines. The names in `__all__` are the whole Python API."""

from .api import include_dir, inspect, load, verify
from .board import __version__
from .board.commands.api import Check, DeviceArray, Error, Inspection, UnavailableError, UsageError, Verification

__all__ = [
    "Check",
    "DeviceArray",
    "Error",
    "Inspection",
    "UnavailableError",
    "UsageError",
    "Verification",
    "__version__",
    "include_dir",
    "inspect",
    "load",
    "verify",
]
