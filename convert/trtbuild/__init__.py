"""From a YAML recipe to verified TensorRT engines. The names in `__all__` are the whole Python API."""

from .api import Artifact, Evaluation, RunResult, build, evaluate, include_dir, inspect, load, run, verify
from .board import __version__
from .board.base import text as _text
from .board.commands.api import Check, DeviceArray, Error, Inspection, Task, UnavailableError, UsageError, Verification
from .text_encodings import detect_encoding as _detect_encoding

_text.detect_encodings_with(_detect_encoding)

__all__ = [
    "Artifact",
    "Check",
    "DeviceArray",
    "Error",
    "Evaluation",
    "Inspection",
    "RunResult",
    "Task",
    "UnavailableError",
    "UsageError",
    "Verification",
    "__version__",
    "build",
    "evaluate",
    "include_dir",
    "inspect",
    "load",
    "run",
    "verify",
]
