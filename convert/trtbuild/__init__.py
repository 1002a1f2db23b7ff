"""From a YAML recipe to verified TensorRT engines. The names in `__all__` are the whole Python API."""

from .api import include_dir, inspect, verify
from .board import __version__
from .board.check import Check
from .board.errors import Error, UnavailableError, UsageError
from .board.plan import Inspection
from .board.verify import Verification

__all__ = [
    "Check",
    "Error",
    "Inspection",
    "UnavailableError",
    "UsageError",
    "Verification",
    "__version__",
    "include_dir",
    "inspect",
    "verify",
]
