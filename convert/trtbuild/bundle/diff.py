"""What differs between two bundles, plans or targets: the answer to "why does it work on that machine?"."""

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..board.base.errors import Error, UsageError
from ..board.base.text import did_you_mean
from ..board.formats import manifest, plan
from ..board.targets import lookup

# What both a build and a machine have, in the order that it is shown.
_MACHINE = ("flavor", "tensorrt", "compute_capabilities", "gpu", "cuda", "driver", "os", "arch")


class Difference(NamedTuple):
    key: str
    a: Any  # None where that side has no such value
    b: Any


class _Side(NamedTuple):
    facts: dict[str, Any]
    is_bundle: bool = False


def diff(a: str, b: str) -> list[Difference]:
    first, second = _read(a), _read(b)
    keys = dict.fromkeys([*first.facts, *second.facts] if first.is_bundle and second.is_bundle else _MACHINE)
    pairs = (Difference(key, first.facts.get(key), second.facts.get(key)) for key in keys)
    return [pair for pair in pairs if pair.a != pair.b]


def show(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return "(not stated)" if value is None else value if isinstance(value, str) else json.dumps(value)


def _read(name: str) -> _Side:
    folder = manifest.bundle_of(name)
    if folder is not None and (name not in lookup.preset_names() or manifest.is_in(folder)):
        return _Side(dict(_bundle_facts(folder)), is_bundle=True)
    if os.path.isfile(name):
        found = plan.inspect(name)
        if found.kind == "plan":
            return _Side({**found.to_json(), "tensorrt": found.version})
        if found.kind != "unknown" or found.looks_like:
            raise Error(f"{name} cannot be compared: it is {found.description}", fix=found.fix)
        name = os.path.join(".", name)
    elif name.lower() not in lookup.preset_names():
        hint = did_you_mean(name, lookup.preset_names())
        raise UsageError(
            f"'{name}' is no bundle, file or preset{hint}", fix="check the path, or see `build-engine targets`"
        )
    target = lookup.with_installed_version(lookup.resolve(name))
    return _Side({**target.to_json(), "compute_capabilities": list(target.compute_capabilities) or None})


def _bundle_facts(folder: str) -> Iterator[tuple[str, Any]]:
    content = manifest.read(folder)
    engine = dict(content["engine"])
    environment = content["environment"]
    machine = {**environment, **engine, "tensorrt": engine.pop("version")}
    yield from ((key, machine.get(key)) for key in _MACHINE)
    lists = {"tensors": engine.pop("tensors", None), "profiles": engine.pop("profiles", None)}
    yield from _flatten("", {key: value for key, value in engine.items() if key not in _MACHINE})
    yield "untrained", content["untrained"]
    for section, items in lists.items():
        yield f"{section}.order", [item["name"] for item in items or ()]  # old runtimes bind by position
        yield from _flatten(section, _by("name", items))
    yield from _flatten("plugins", _by("file", content["plugins"]))
    yield from _flatten("inputs", content.get("inputs"))
    yield from _flatten("checks", _by("id", content["checks"], without=("fix", "samples")))
    yield from _flatten("accuracy", _accuracy(content.get("accuracy")))
    yield from _flatten("environment", {key: value for key, value in environment.items() if key not in _MACHINE})
    for section in ("name", "tool", "model", "recipe"):
        yield from _flatten(section, content.get(section))
    yield "target", content["target"].get("name")
    yield from ((f"files.{name}", file["sha256"]) for name, file in content["files"].items())


def _accuracy(figures: dict[str, Any] | None) -> dict[str, Any]:
    classes = {each["name"]: each["value"] for each in (figures or {}).get("classes", ())}
    parts = {each["name"]: each["value"] for each in (figures or {}).get("parts", ())}
    return {**(figures or {}), "classes": classes, "parts": parts, "changes": {}, "baseline": {}}


def _by(key: str, items: list[dict[str, Any]] | None, without: tuple[str, ...] = ()) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items or ():
        name = item[key]
        while name in found:
            name += "'"
        found[name] = {field: value for field, value in item.items() if field not in (key, *without)} or "present"
    return found


def _flatten(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key}.{name}" if key else name, inner)
    else:
        yield key, value
