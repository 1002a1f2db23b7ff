"""Notes the files that a user's code imports and opens, since they decide a stage's result as much as the recipe.

It also runs in a framework's interpreter, which may be Python 3.8.
"""

from __future__ import annotations

import functools
import glob
import importlib
import importlib.machinery
import os
import site
import sys
import sysconfig
from typing import Any

from ..board.base.errors import Error

_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share")
# These open files from native code, which raises no audit event: module, attribute, and the package that must be in use
_NATIVE_READERS = (
    ("safetensors", "safe_open", "torch"),
    ("safetensors.torch", "safe_open", "torch"),
    ("h5py._hl.files", "make_fid", "h5py"),
    ("tensorflow.python.training.py_checkpoint_reader", "NewCheckpointReader", "tensorflow"),
    ("tensorflow.python.lib.io.file_io", "file_exists", "tensorflow"),
)


@functools.lru_cache(None)
def _installed_roots() -> tuple[str, ...]:
    roots = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    roots += [*site.getsitepackages(), site.getusersitepackages(), _OURS, *_SYSTEM]
    return tuple(os.path.join(root, "") for root in roots)


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, the system or an installed package, and so not to the user's project."""
    return path.startswith(_installed_roots())


def _stamp(path: str) -> tuple[int, int] | None:
    status = os.stat(path) if os.path.isfile(path) else None
    return status and (status.st_size, status.st_mtime_ns)


class Reads:
    """Listens from the moment it is made."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._written: set[str] = set()
        self._loaded: set[str] | None = None
        _installed_roots()
        for module, attribute, user in _NATIVE_READERS:
            if user in sys.modules:
                self._watch(module, attribute)
        sys.addaudithook(self._hear)
        _distrust_bytecode()

    def note(self, path: str) -> None:
        self._stamps.setdefault(path, _stamp(path))

    def import_from(self, folder: str) -> None:
        """Puts `folder` first on the path. From now on installed modules count too, as do any that would hide them."""

        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "import" and "." not in arguments[0]:
                self.note(os.path.join(folder, arguments[0] + ".py"))
                self.note(os.path.join(folder, arguments[0], "__init__.py"))

        self._loaded = set(sys.modules)
        sys.path.insert(0, folder)
        sys.addaudithook(hear)

    def files(self, *own_folders: str) -> list[str]:
        """Also those that were looked for and are absent: that they appear is a change too."""
        for name, module in list(sys.modules.items()):  # extension modules are never opened from Python
            path = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(path, str):
                continue
            is_new = self._loaded is not None and name not in self._loaded
            if (is_new and "-packages" in path) or (path.endswith(".so") and not is_installed(path)):
                self.note(path)
        ours = tuple(os.path.join(folder, "") for folder in own_folders)
        found = {path: stamp for path, stamp in self._stamps.items() if not path.startswith(ours)}
        for path, stamp in found.items():
            if stamp and path not in self._written and _stamp(path) not in (None, stamp):
                raise Error(f"{path} changed during the build", fix="build again once it has been written")
        return sorted(found)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if arguments[2] & os.O_ACCMODE != os.O_RDONLY:
                self._written.add(path)
            if arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
                return
            if not (is_installed(path) or os.path.isdir(path) or path.endswith(".pyc")):
                self.note(path)

    def _watch(self, name: str, attribute: str) -> None:
        try:
            module = importlib.import_module(name)
            reader = getattr(module, attribute)
        except (ImportError, AttributeError):
            return

        def noting(*arguments: Any, **keywords: Any) -> Any:
            given = arguments[0] if arguments else keywords.get("filename")
            if isinstance(given, (str, bytes, os.PathLike)):
                path = os.path.abspath(os.fsdecode(given))
                for file in [path] if os.path.exists(path) else glob.glob(glob.escape(path) + ".*"):  # a checkpoint
                    if os.path.isfile(file):
                        self.note(file)
            return reader(*arguments, **keywords)

        setattr(module, attribute, noting)


def _distrust_bytecode() -> None:
    """Python reuses a .pyc if size and second match, so a quick edit would be hashed and yet not run."""
    loader: Any = importlib.machinery.SourceFileLoader
    usual = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if is_installed(self.path):
            return usual(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = get_code
