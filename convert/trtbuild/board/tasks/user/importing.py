"""Imports a task's modules from bytes, under a package of their own.

So no bytecode is written, and two tasks that both have a `geometry.py` never see each other's.
"""

import builtins
import importlib
import importlib.machinery
import itertools
import os
import sys
import types
from typing import Any, Callable, Mapping, Optional, Sequence

from ...base.errors import Error, UsageError
from ..interface import Task

# All that a task sees of us, so that it is the same on a laptop and on a board.
_TRTBUILD = types.ModuleType("trtbuild")
vars(_TRTBUILD).update(Task=Task, Error=Error, UsageError=UsageError)

_numbers = itertools.count()


def _print(*values: Any, file: Any = None, **settings: Any) -> None:
    """Standard output may be carrying `--json`."""
    print(*values, file=file or sys.stderr, **settings)


class Importer:
    """`sources` are by their names in `folder`. `before_import` is told each other package that they import."""

    def __init__(
        self, folder: str, sources: Mapping[str, bytes], before_import: Callable[[str], None] = lambda _: None
    ) -> None:
        self.folder = folder
        self._sources = {name: data for name, data in sources.items() if name.endswith(".py")}
        self._before_import = before_import
        self._own = {name[: -len(".py")].split("/")[0] for name in self._sources}
        self._package = f"_trtbuild_task_{next(_numbers)}"
        self._builtins = {**vars(builtins), "__import__": self._import, "print": _print}
        sys.meta_path.insert(0, self)

    def import_module(self, name: str) -> types.ModuleType:
        return importlib.import_module(f"{self._package}.{name}")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[importlib.machinery.ModuleSpec]:
        package, *parts = name.split(".")
        if package != self._package:
            return None
        stem = "/".join(parts)
        file = next((each for each in (stem + "/__init__.py", stem + ".py") if each in self._sources), None)
        if not file and parts and not any(each.startswith(stem + "/") for each in self._sources):
            return None
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, loader_state=file, is_package=file != stem + ".py")

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        file = module.__spec__.loader_state
        if file:
            module.__file__ = os.path.join(self.folder, file)
            module.__builtins__ = self._builtins
            exec(compile(self._sources[file], module.__file__, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> Any:
        """Takes the place of `__import__` in the task's modules alone."""
        top = name.partition(".")[0]
        if level:
            return builtins.__import__(name, globals, locals, fromlist, level)
        if top == "trtbuild":
            if name != top:
                raise ImportError(f"a task cannot import {name}; it has trtbuild.Task and trtbuild.Error")
            return _TRTBUILD
        if top in self._own:
            module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{self._package}.{top}"]
        self._before_import(top)
        return builtins.__import__(name, globals, locals, fromlist)
