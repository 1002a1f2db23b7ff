"""From a YAML recipe to verified TensorRT engines. The names in `__all__` are the whole Python API."""

from .board import __version__
from .board.errors import Error, UnavailableError, UsageError

__all__ = ["Error", "UnavailableError", "UsageError", "__version__"]
