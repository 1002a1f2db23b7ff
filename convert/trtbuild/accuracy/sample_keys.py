"""Identifies a labelled sample by its content, so that two releases pair up wherever the data lies."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..board.formats.manifest import sha256_file
from ..datasets.dataset import Item

_DIGITS = 20


def keys_of(items: Sequence[Item], class_map: Mapping[str, str | None]) -> list[str]:
    """Copies of one sample are numbered."""
    seen = Counter[str]()
    keys = []
    for item in items:
        content = _content([item.picture, item.partners, item.truth, class_map])
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:_DIGITS]
        keys.append(f"{digest}-{seen[digest]}" if seen[digest] else digest)
        seen[digest] += 1
    return keys


def _content(value: Any) -> Any:
    """A record's fields that have their defaults are left out, so that a later release may add some."""
    if isinstance(value, Path):
        return sha256_file(str(value))
    if hasattr(value, "_field_defaults"):
        defaults = value._field_defaults
        value = {name: x for name, x in value._asdict().items() if name not in defaults or x is not defaults[name]}
    if isinstance(value, Mapping):
        return {str(name): _content(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_content(each) for each in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if isinstance(value, str | int | float | None) else repr(value)
