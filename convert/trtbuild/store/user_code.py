"""Tells a user's own modules from installed ones, in the process that runs them.

That may be a framework's interpreter, as old as Python 3.8.
"""

from __future__ import annotations

import functools
import importlib.machinery
import os
import site
import sys
import sysconfig
from typing import Any

_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@functools.lru_cache(None)
def _installed_roots() -> tuple[str, ...]:
    roots = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    roots += [*site.getsitepackages(), site.getusersitepackages(), _OURS, "/usr/lib", "/usr/share"]
    return tuple(os.path.join(root, "") for root in roots)


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, the system or an installed package, and so not to the user's project."""
    return path.startswith(_installed_roots())


def imported_files() -> set[str]:
    """The files of the user's own modules that this process has imported so far."""
    paths = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    return {path for path in paths if isinstance(path, str) and os.path.isabs(path) and not is_installed(path)}


def distrust_bytecode() -> None:
    """Python reuses a .pyc if size and second match, so a quick edit of a user's module would not be run."""
    loader: Any = importlib.machinery.SourceFileLoader
    usual = loader.get_code
    _installed_roots()  # which imports modules itself

    def get_code(self: Any, name: str) -> Any:
        if is_installed(self.path):
            return usual(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = get_code
