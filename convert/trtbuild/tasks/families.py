"""Finds the family that a model's outputs fit."""

import contextlib
from dataclasses import replace

from ..board.base.json_types import Json
from .catalog import FAMILIES
from .raw import Misfit, RawModel
from .registry import module_of


def fit(name: str, raw: RawModel) -> Json | None:
    """The head as the manifest has it, but for its `placement`. Raises `Misfit`."""
    task = FAMILIES[name].task
    found = module_of(name).fit(replace(raw, task=task))
    usual = {"input": raw.size and list(raw.size), "nms": None, "sorts_rows": False}
    return found and {"name": name, "task": task, **usual, **found}


def fit_or_none(name: str, raw: RawModel) -> Json | None:
    try:
        return fit(name, raw)
    except Misfit:
        return None


def guess(raw: RawModel) -> str | None:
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
