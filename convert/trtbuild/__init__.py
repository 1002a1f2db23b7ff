"""From a YAML recipe to verified TensorRT engines. The names in `__all__` are the whole Python API."""

from .api import include_dir, inspect, load, verify
from .board import __version__
from .board.base import text as _text
from .board.commands.api import Check, DeviceArray, Error, Inspection, UnavailableError, UsageError, Verification
from .text_encodings import detect_encoding as _detect_encoding

_text.detect_encodings_with(_detect_encoding)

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
