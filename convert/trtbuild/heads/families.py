"""Finds the family that a model's outputs fit."""

import contextlib
import importlib
from dataclasses import replace
from types import ModuleType

from ..recipe.heads import FAMILIES
from ..store.cache import Json
from .raw import Misfit, Raw


def module_of(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{FAMILIES[name].module}")


def fit(raw: Raw) -> Json | None:
    """The head as the manifest has it, but for its `placement`."""
    found = module_of(raw.name).fit(raw)
    return found and {"name": raw.name, "task": raw.task, "input": raw.size and list(raw.size), "nms": None, **found}


def guess(raw: Raw) -> str | None:
    """From names and shapes alone. A family that needs more from the recipe counts too."""
    for name, family in FAMILIES.items() if raw.size else ():
        tried = replace(raw, name=name, task=family.task)
        with contextlib.suppress(Misfit):
            if not module_of(name).resembles(tried):
                continue
            with contextlib.suppress(Misfit):
                if not fit(tried):
                    continue
            return name
    return None
