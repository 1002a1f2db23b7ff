"""Folders that last for one run, and the clearing of those that a killed run left. A lock tells which are in use."""

import contextlib
import fcntl
import os
import tempfile
from pathlib import Path
from typing import Iterator

from .atomic import remove_tree

_RUN = "build-engine-run-"
_LOCK = "build-engine.lock"


@contextlib.contextmanager
def if_free(lock: Path) -> Iterator[bool]:
    """Takes the lock if nobody has it."""
    try:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except OSError:  # another user's, or gone
        yield False
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(_RUN + "?" * 8):
        with contextlib.suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            if not (folder / _LOCK).exists():
                folder.rmdir()  # one that holds anything is not ours
                continue
            with if_free(folder / _LOCK) as abandoned:
                if abandoned:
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
        with if_free(folder / _LOCK) as held:
            if held and (folder / _LOCK).exists():
                try:
                    yield folder
                finally:
                    _remove_run(folder)
                return
        remove_tree(str(folder))
    raise OSError(f"cannot lock a folder in {parent}: its disk is full, or its file system has no locks")
