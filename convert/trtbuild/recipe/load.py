"""Loads a recipe, and words pydantic's findings for the person who wrote it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..board.base.errors import UsageError
from ..board.base.text import did_you_mean
from ..board.targets import Target, lookup
from .document import Document, Location, Problem, RecipeSource, path_of, report
from .extends import read_extended
from .fields import UnknownKey, listed, locate
from .schema import Recipe, TargetVariant
from .targets import TargetEntry

_EXPECTED = {
    "bool": "true or false",
    "dict": "a mapping of keys to values",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a mapping of keys to values",
    "string": "text",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@dataclass(frozen=True)
class LoadedRecipe:
    recipe: Recipe
    path: Path
    document: Document
    variant: str | None = None  # the target whose overrides have been applied

    def locate(self, text: str) -> Path:
        return locate(text, self.path.parent)

    def mistake(self, location: Location, message: str) -> UsageError:
        """For mistakes that show only once the model has been read."""
        return report([self.document.problem(location, message)])

    def target(self, entry: TargetEntry) -> Target:
        target = lookup.resolve(entry.target, str(self.path.parent))
        return lookup.override(target, entry.tensorrt, entry.compute_capabilities)

    def as_for(self, entry: TargetEntry) -> "LoadedRecipe":
        """With that entry's overrides in place of the recipe's own sections."""
        if not (isinstance(entry, TargetVariant) and entry.overrides):
            return self
        place = ("targets", [each is entry for each in self.recipe.targets].index(True))
        document = replace(self.document, moved=dict.fromkeys(entry.overrides, place))
        return LoadedRecipe(self.recipe.model_copy(update=entry.overrides), self.path, document, entry.target)


def load_recipe(source: RecipeSource) -> LoadedRecipe:
    path = path_of(source)
    document = read_extended(source)
    _complete_cameras(document.data)
    # The schema is in most stages' keys, so it is handed the presets and does not import them.
    context = {"folder": path.parent, "resolve_target": lambda name: lookup.resolve(name, str(path.parent))}
    try:
        recipe = Recipe.model_validate(document.data, context=context)
    except ValidationError as error:
        raise report(document.problems + [_problem(document, found) for found in error.errors()]) from error
    loaded = LoadedRecipe(recipe, path, document)
    problems = list(document.problems)
    counts: Counter[str] = Counter()
    for index, entry in enumerate(recipe.targets):
        counts[name := loaded.target(entry).name] += 1
        if entry.precision in ("int8", "fp8") and recipe.calibration is None and recipe.source.kind == "darknet":
            message = f"{entry.precision} needs real samples: add `calibration: FOLDER` to the recipe"
            problems.append(document.problem(("targets", index, "precision"), message))
        if counts[name] > 1:
            message = f"'{name}' is listed twice, and both would write one bundle; keep one"
            problems.append(document.problem(("targets", index), message))
    if problems:
        raise report(problems)
    return loaded


def json_schema() -> dict[str, Any]:
    schema = Recipe.model_json_schema()
    unless_inherited = {"if": {"required": ["extends"]}, "else": {"required": schema.pop("required")}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, **unless_inherited}


def _complete_cameras(data: dict[str, Any]) -> None:
    for entry in listed(data.get("targets")):
        if isinstance(entry, dict) and isinstance(entry.get("camera"), dict) and isinstance(data.get("camera"), dict):
            entry["camera"] = data["camera"] | entry["camera"]


def _problem(document: Document, found: ErrorDetails) -> Problem:
    location = found["loc"]
    kind = found["type"]
    value = found["input"]
    context = found.get("ctx", {})
    shown = "nothing" if value in ("", None) else f"'{value}'" if isinstance(value, str) else _describe(value)
    if isinstance(value, UnknownKey):
        message = f"unknown key{_choices(str(location[-1]), list(value.allowed))}"
    elif kind == "missing":
        message = f"`{location[-1]}` is required"
        location = location[:-1]
    elif kind == "union_tag_not_found":
        message = "`kind` is required, as in `source: {kind: onnx, model: FILE}`"
    elif kind == "union_tag_invalid":
        location = (*location, "kind")
        message = f"'{context['tag']}' is not allowed{_choices(context['tag'], _quoted(context['expected_tags']))}"
    elif kind == "literal_error":
        message = f"{shown} is not allowed{_choices(str(value), _quoted(context['expected']))}"
    elif kind == "value_error":
        message = str(context["error"])
    elif kind == "too_short":
        message = "must not be empty"
    elif bound := next((key for key in _BOUNDS if key in context), None):
        message = f"{value} must be {_BOUNDS[bound]} {context[bound]:g}"
    elif expected := _EXPECTED.get(kind.split("_")[0]):
        message = f"expected {expected}, found {shown}"
    else:
        message = found["msg"]
    return document.problem(location, message)


def _describe(value: Any) -> str:
    return "a list" if isinstance(value, list) else "a mapping"


def _quoted(text: str) -> list[str]:
    return re.findall(r"'([^']*)'", text)


def _choices(word: str, allowed: list[str]) -> str:
    return f"{did_you_mean(word, allowed)} (allowed: {', '.join(allowed)})"
