"""Finds the host's half of a task."""

import importlib
from collections.abc import Mapping
from typing import Any, cast

from ..board.tasks.registry import folder_of, task_name
from .base import HostTask
from .catalog import FAMILIES
from .family import FamilyModule


def host_task(model: Mapping[str, Any]) -> HostTask[Any]:
    """`model` is the manifest's. One with no head gets the base class."""
    name = task_name(model)
    return _task_class(name)(model) if name else HostTask(model)


def task_of_family(family: str) -> type[HostTask[Any]]:
    return _task_class(FAMILIES[family].task)


def module_of(family: str) -> FamilyModule:
    found = FAMILIES[family]
    return cast(FamilyModule, importlib.import_module(f"{__package__}.{folder_of(found.task)}.{found.module}"))


def _task_class(name: str) -> type[HostTask[Any]]:
    return cast(type[HostTask[Any]], importlib.import_module(f"{__package__}.{folder_of(name)}.task").TASK)
