"""Folders that last for one run, and the clearing of those that a killed run left. A lock tells which are in use."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Iterator

from .atomic import locked, remove_tree

_RUN = "build-engine-run-"
_LOCK = "build-engine.lock"


def clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(_RUN + "?" * 8):
        with contextlib.suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            if not (folder / _LOCK).exists():
                folder.rmdir()  # one that holds anything is not ours
                continue
            with locked(str(folder / _LOCK), wait=False):
                _remove_run(folder)


def _remove_run(folder: Path) -> None:
    """The lock goes last, so that the next run finishes the work if this one is killed at it."""
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            if path.name != _LOCK:
                remove_tree(str(path))
                if os.path.lexists(path):
                    path.unlink()
    remove_tree(str(folder))


@contextlib.contextmanager
def run_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    for _ in range(100):  # another run may clear a folder away in the moment before it is locked
        folder = Path(tempfile.mkdtemp(prefix=_RUN, dir=str(parent)))
        with contextlib.ExitStack() as stack:
            stack.callback(_remove_run, folder)
            try:
                stack.enter_context(locked(str(folder / _LOCK), wait=False))
            except OSError:
                continue
            if (folder / _LOCK).exists():
                yield folder
                return
    raise OSError(f"cannot lock a folder in {parent}: its disk is full, or its file system has no locks")
