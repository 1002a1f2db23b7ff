"""Runs a stage, unless the cache has its result. The key is made of the stage's inputs and the code that it imports."""

import dataclasses
import functools
import importlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from ..stages import Done, Inputs, Result
from ..stages.network import SampleSet
from ..store.cache import Cache, Json
from ..store.code import code_key
from ..store.digests import Hashed


def run_stage(cache: Cache, inputs: Inputs[Result], label: str = "") -> Done[Result]:
    name = re.sub(r"(?<=.)(?=[A-Z])", "-", type(inputs).__name__.removesuffix("Inputs")).lower()
    module = f"trtbuild.stages.{name.replace('-', '_')}"
    adapter = _adapter(get_args(vars(type(inputs))["__orig_bases__"][0])[0])

    def make(folder: Path) -> Json:
        result = importlib.import_module(module).run(inputs, folder)
        for file in _files(inputs):
            file.require_unchanged()
        return {"value": adapter.dump_python(result), "digests": getattr(result, "digests", {})}

    obtain = cache.rerun if inputs.runs_user_code else cache.stage
    entry = obtain(name, {**_parts(inputs), **code_key(module)}, make, label)
    return Done(adapter.validate_python(entry.result["value"]), entry)


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _fields(record: Any) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record) if each.compare}


def _parts(record: Any) -> Json:
    """The key, under the names by which a rebuild is explained. A record inside another gives its own parts."""
    parts: Json = {}
    for name, value in _fields(record).items():
        if name == "files":
            found = _key(value)
        elif isinstance(value, SampleSet):
            found = {name.replace("_", " "): {**value.key, "usual_shapes": None}, "profiles": value.usual_shapes}
        elif dataclasses.is_dataclass(value) and not hasattr(value, "key"):
            found = _parts(value)
        else:
            found = {name.replace("_", " "): _key(value)}
        for part, key in found.items():
            parts[part] = [parts[part], key] if part in parts else key
    return parts


def _key(value: Any) -> Any:
    if hasattr(value, "key"):
        return value.key
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if dataclasses.is_dataclass(value):
        return _parts(value)
    if isinstance(value, Mapping):
        keys = {name: _key(each) for name, each in value.items()}
        is_recipe = any(isinstance(each, BaseModel) for each in value.values())
        return list(keys.items()) if is_recipe else keys  # the order of `outputs` is the engine's
    return list(map(_key, value)) if isinstance(value, list | tuple) else value


def _files(value: Any) -> Iterator[Hashed]:
    if isinstance(value, Hashed):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from _files(_fields(value))
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _files(each)
