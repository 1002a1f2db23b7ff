"""Turns whatever a task calls a result into JSON data."""

import enum
import math
from typing import Any, Mapping

import numpy as np

_MOST_VALUES = 4096  # a larger array is shown by its type and shape
_DEEPEST = 16


def plain(value: Any, depth: int = 0) -> Any:
    """What is not finite becomes None."""
    if isinstance(value, (np.ndarray, np.generic)):
        if value.size > _MOST_VALUES:
            return f"{value.dtype} {list(value.shape)}"
        value = value.tolist()
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (int, str)):
        return value
    if depth > _DEEPEST:
        return "..."
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif not isinstance(value, Mapping) and getattr(value, "__dict__", None):
        value = {name: item for name, item in vars(value).items() if not name.startswith("_")}
    if isinstance(value, Mapping):
        return {str(name): plain(item, depth + 1) for name, item in value.items()}
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=str)
    return [plain(item, depth + 1) for item in value] if isinstance(value, (list, tuple)) else str(value)


def as_text(value: Any) -> str:
    """Of what `plain` gave."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {as_text(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_text, value)) + "]"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
