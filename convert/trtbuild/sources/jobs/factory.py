"""Finds the function that a recipe names as FILE.py:FUNCTION or MODULE:FUNCTION."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.text import did_you_mean
from .original import explained


def find_factory(module_name: str, function: str) -> Any:
    """The working folder is the recipe's."""
    sys.path.insert(0, os.getcwd())
    with explained(f"cannot import {module_name}", "correct it, so that Python can import it"):
        found = _import_file(module_name) if module_name.endswith(".py") else _import_module(module_name)
    for part in function.split("."):
        if not callable(getattr(found, part, None)):
            suggestion = did_you_mean(part, [name for name in dir(found) if name != part])
            raise UsageError(f"{module_name} has no function '{function}'{suggestion}", fix="correct `source.model`")
        found = getattr(found, part)
    return found


def _import_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UsageError(
            f"there is no module '{name}' beside the recipe or in {sys.executable}",
            fix="correct `source.model`, or install its package; a file is named as FILE.py:FUNCTION",
        ) from None


def _import_file(name: str) -> Any:
    path = os.path.abspath(os.path.expanduser(name))
    folder = os.path.dirname(path)
    parts = [os.path.basename(path)[:-3]]
    sys.path.insert(0, folder)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    if len(parts) > 1:  # as part of its package, so that relative imports work
        sys.path.insert(0, folder)
    module_name = ".".join(parts)
    while module_name in sys.modules:  # the user's code.py is not Python's
        module_name += "_"
    specification: Any = importlib.util.spec_from_file_location(module_name, path)
    module = sys.modules[module_name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module
