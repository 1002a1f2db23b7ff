"""Finds a task's module, and those beside it that it imports, without importing any."""

import ast
import contextlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...recipe.fields import locate
from ...recipe.mistake import Mistake
from ...recipe.sources import FACTORY
from ...store.journal import note_read
from .options import installed_tasks

_NEVER_OWN = ("trtbuild", "numpy")


class Location(NamedTuple):
    folder: Path  # that would be on `sys.path`
    module: str
    name: str  # of the class
    is_installed: bool  # then the other things in the folder are other packages


def find_task(use: str, recipe_folder: Path) -> Location:
    reference = FACTORY.fullmatch(use) or FACTORY.fullmatch(min(installed_tasks()[use]))
    assert reference, "the schema has checked it"
    module = reference["module"]
    name = reference["function"]
    if module.endswith(".py"):
        return _of_file(locate(module, recipe_folder).absolute(), name)
    if any((recipe_folder / file).is_file() for file in _candidates(module)):
        return Location(recipe_folder.absolute(), module, name, False)
    spec = importlib.util.find_spec(module.partition(".")[0])
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for folder in (Path(place).parent for place in places if place):
        if any((folder / file).is_file() for file in _candidates(module)):
            return Location(folder, module, name, True)
    message = f"there is no source of a module '{module}' beside the recipe or among the installed packages"
    raise Mistake(("head", "use"), f"{message}; install it, or write FILE.py:CLASS")


def _of_file(path: Path, name: str) -> Location:
    """As part of its package, if it is in one, so that relative imports work."""
    folder = path.parent.resolve()
    parts = [] if path.stem == "__init__" else [path.stem]
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        parts.insert(0, folder.name)
        folder = folder.parent
    return Location(folder, ".".join(parts), name, False)


def own_modules(location: Location) -> list[str]:
    """The files of the task's module, and of all the user's that it imports, directly or not, even in a function."""
    package = location.module.partition(".")[0]
    found: list[str] = []
    seen = {""}
    waiting = [location.module]
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if module in seen or top in _NEVER_OWN or (location.is_installed and top != package):
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        for file in _candidates(module):
            note_read(str(location.folder / file))  # one that appears later would be imported too
            if (location.folder / file).is_file():
                found.append(file)
                waiting += _imports(location.folder, file)
                break
    return sorted(found)


def _candidates(module: str) -> tuple[str, str]:
    stem = module.replace(".", "/")
    return f"{stem}/__init__.py", f"{stem}.py"


def _imports(folder: Path, file: str) -> Iterator[str]:
    """A mistake in the file shows when it is imported, with its line."""
    package = ".".join(Path(file).parent.parts)
    with contextlib.suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse((folder / file).read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                # The task's folder is itself a package as it runs, so `from . import sibling` works at its top.
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), f"_.{package}".strip("."))
                base = base[2:] if node.level else base
                yield base
                yield from (f"{base}.{alias.name}".lstrip(".") for alias in node.names)
