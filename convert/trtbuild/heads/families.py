"""Finds the family that a model's outputs fit."""

import contextlib
import importlib
from dataclasses import replace
from types import ModuleType

from ..board.base.errors import Error
from ..board.results.layouts import LAYOUTS
from ..recipe.heads import FAMILIES
from ..store.cache import Json
from .raw import Misfit, Raw

_LARGEST_FRACTION = 3  # a box may be larger than its picture


def module_of(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{FAMILIES[name].module}")


def fit(name: str, raw: Raw) -> Json | None:
    """The head as the manifest has it, but for its `placement`."""
    task = FAMILIES[name].task
    found: Json | None = module_of(name).fit(replace(raw, task=task))
    usual = {"input": raw.size and list(raw.size), "nms": None, "sorts_rows": False}
    return found and {"name": name, "task": task, **usual, **found}


def gives_fractions(raw: Raw, head: Json) -> bool:
    """Whether boxes that the head takes for pixels stay near 1, as those of a `normalized` export do."""
    is_open = "normalized" in FAMILIES[head["name"]].options and "normalized" not in raw.said
    if not is_open or head["layout"] in ("anchored", "lists"):
        return False
    try:
        answer = [raw.answer()[name][0] for name in head["outputs"]]
    except Error:  # the checks say why it does not run
        return False
    return bool(0 < LAYOUTS[head["layout"]](answer, head).boxes.max() < _LARGEST_FRACTION)


def guess(raw: Raw) -> str | None:
    """From names and shapes alone. A family that needs more from the recipe counts too."""
    for name, family in FAMILIES.items() if raw.size else ():
        with contextlib.suppress(Misfit):
            if not module_of(name).resembles(replace(raw, task=family.task)):
                continue
            with contextlib.suppress(Misfit):
                if not fit(name, raw):
                    continue
            return name
    return None
