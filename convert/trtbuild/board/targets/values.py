"""A target's values as a user writes them, in a target file, a recipe or an option."""

import reprlib
from typing import Any, Tuple

from ..base.errors import UsageError
from ..base.versions import parse_compute_capability, parts


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        raise UsageError(f"{reprlib.repr(value)} is not a text value", fix='write one value, in quotes: "8.7"')
    return value.strip()


def parse_gpus(value: Any) -> Tuple[str, ...]:
    """One compute capability, a list of them, or several with commas between."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return tuple(
        sorted({parse_compute_capability(word) for item in items for word in as_text(item).split(",")}, key=parts)
    )
