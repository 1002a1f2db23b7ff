"""Identifies a labelled sample by its content, so that two releases pair up wherever the data lies."""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..board.formats.manifest import sha256_file
from ..datasets.dataset import Item

_PICTURE_DIGITS = 12
_OTHER_DIGITS = 8


def keys_of(items: Sequence[Item], class_map: Mapping[str, str | None]) -> list[str]:
    """Each starts with its picture's digest, and goes on with that of the rest. Copies of one sample are numbered.

    A bundle keeps the keys. The rest is salted with the picture's whole digest, or a short text could be guessed.
    """
    seen = Counter[str]()
    keys = []
    for item in items:
        picture = sha256_file(str(item.file))
        rest = json.dumps([picture, _content([item.partners, item.truth, class_map])], sort_keys=True)
        digest = picture[:_PICTURE_DIGITS] + hashlib.sha256(rest.encode()).hexdigest()[:_OTHER_DIGITS]
        keys.append(f"{digest}-{seen[digest]}" if seen[digest] else digest)
        seen[digest] += 1
    return keys


def find_pictures(keys: Sequence[str], pictures: Iterable[Path]) -> dict[str, Path]:
    """For each key, the one among `pictures` that has its content."""
    found: dict[str, Path] = {}
    for path in pictures:
        if len(found) == len(keys):
            break
        with contextlib.suppress(OSError):
            start = _picture_key(path)
            found.update((key, path) for key in keys if key.startswith(start))
    return found


def _picture_key(path: Path) -> str:
    return sha256_file(str(path))[:_PICTURE_DIGITS]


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
