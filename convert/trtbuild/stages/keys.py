"""Turns a stage's inputs into its key.

A value says what stands for it with a property `key`. To be several named parts of the key, it has `named_keys(name)`.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ..board.base.json_types import Json
from ..store.digests import Hashed


def parts_of(record: Any) -> Json:
    """A part for each field. A record inside another gives its own parts."""
    parts: Json = {}
    for field, value in _keyed_fields(record).items():
        name = field.replace("_", " ")
        if hasattr(value, "named_keys"):
            found = value.named_keys(name)
        elif dataclasses.is_dataclass(value) and not hasattr(value, "key"):
            found = parts_of(value)
        else:
            found = {name: _key_of(value)}
        for part, key in found.items():
            parts[part] = [parts[part], key] if part in parts else key
    return parts


def files_in(value: Any) -> Iterator[Hashed]:
    """The files whose digests are in the key."""
    if isinstance(value, Hashed):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from files_in(_keyed_fields(value))
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from files_in(each)


def _keyed_fields(record: Any) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record) if each.compare}


def _key_of(value: Any) -> Any:
    """The order of a mapping does not count."""
    if hasattr(value, "key"):
        return value.key
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if dataclasses.is_dataclass(value):
        return parts_of(value)
    if isinstance(value, Mapping):
        return {name: _key_of(each) for name, each in value.items()}
    return list(map(_key_of, value)) if isinstance(value, list | tuple) else value
