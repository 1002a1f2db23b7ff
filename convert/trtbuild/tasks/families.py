"""Finds the family that a model's outputs fit."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..board.base.errors import Error
from ..board.base.json_types import Json
from ..graph.session import Session
from ..recipe.flow import flow
from .base import Cut
from .catalog import FAMILIES
from .raw import Misfit, RawModel
from .registry import host_task, module_of, task_of_family


class Reading(NamedTuple):
    """One way to understand a model's outputs."""

    head: Json  # fitted
    options: Json  # that the recipe has to state

    @property
    def written(self) -> str:
        """As the value of a recipe's `head`."""
        return flow({"name": self.head["name"], **self.options} if self.options else self.head["name"])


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


def cut_for(name: str | None, raw: RawModel) -> Cut | None:
    """Where the family's task, or with no family any task, would cut the model to decode it."""
    tasks = dict.fromkeys(map(task_of_family, [name] if name else FAMILIES))
    return next(filter(None, (task.cut(name, raw) for task in tasks)), None)


def nonsense(raw: RawModel, head: Json) -> str | None:
    """Why the head is wrong, by the model's answer to a plain input. Nothing is held against a model that has none."""
    task = host_task({"head": head})
    has_unknown_inputs = set(raw.other_inputs) - head.get("fixed_inputs", {}).keys()
    if not (task.tests_sense and raw.is_trained) or has_unknown_inputs:
        return None
    try:
        if head.get("fixed_inputs"):
            answer = Session(raw.graph()).run(with_fixed_inputs(raw.plain_feed(), head))
        else:
            answer = raw.answer()
    except Error:  # the checks say why it does not run
        return None
    return task.nonsense(answer, is_real=False) if answer else None


def with_fixed_inputs(feed: Json, head: Json) -> Json:
    fixed = head.get("fixed_inputs", {})
    return feed | {name: np.full_like(feed[name], row) for name, row in fixed.items()}


def sensible_reading(name: str, raw: RawModel, choices: Iterable[Json] | None = None) -> Reading | None:
    """The first of the `choices` of options, or of the family's own, that fits and makes sense."""
    return next(_sensible(name, raw, choices), None)


def sensible_readings(raw: RawModel, names: Iterable[str] | None = None) -> list[Reading]:
    """Of these families, or of all whose sense can be tested. They differ, and use as many outputs as any does."""
    if names is None:
        guessed = guess(raw)
        tested = [name for name in FAMILIES if task_of_family(name).tests_sense] if raw.size else []
        presets = sorted((name for name in tested if not FAMILIES[name].is_general), key=lambda name: name != guessed)
        general = [name for name in tested if FAMILIES[name].is_general]
        return sensible_readings(raw, presets) or sensible_readings(raw, general)
    found: dict[str, Reading] = {}
    for reading in (reading for name in names for reading in _sensible(name, raw, None)):
        found.setdefault(repr({**reading.head, "name": None}), reading)
    most = max((len(reading.head["outputs"]) for reading in found.values()), default=0)
    return [reading for reading in found.values() if len(reading.head["outputs"]) == most]


def _sensible(name: str, raw: RawModel, choices: Iterable[Json] | None) -> Iterator[Reading]:
    for options in task_of_family(name).readings(name, raw) if choices is None else choices:
        head = fit_or_none(name, replace(raw, options=raw.options | options))
        if head is None:
            continue
        counts = host_task({"head": head}).label_counts()
        if (not (raw.labels and counts) or raw.labels in counts) and not nonsense(raw, head):
            yield Reading(head, options)
