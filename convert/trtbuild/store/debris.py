"""Folders that last for one run, and the clearing of those that a killed run left. A lock tells which are in use."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..board.base.atomic import remove_tree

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
                path.unlink(missing_ok=True)
    remove_tree(str(folder))


@contextlib.contextmanager
def run_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    for _ in range(100):  # another run may clear a folder away in the moment before it is locked
        folder = Path(tempfile.mkdtemp(prefix=_RUN, dir=parent))
        with if_free(folder / _LOCK) as held:
            if held and (folder / _LOCK).exists():
                try:
                    yield folder
                finally:
                    _remove_run(folder)
                return
        remove_tree(str(folder))
    raise OSError(f"cannot lock a folder in {parent}: its disk is full, or its file system has no locks")


@contextlib.contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Gathers the temporary files of this process and its children in one place, where the next run finds them."""
    before = tempfile.tempdir, os.environ.get("TMPDIR")
    with run_folder(Path(tempfile.gettempdir())) as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = before[0]
            del os.environ["TMPDIR"]
            os.environ.update({"TMPDIR": before[1]} if before[1] else {})


def clear_partial_entries(cache: Path) -> None:
    for partial in (cache / "partial").glob("*/" + "[0-9a-f]" * 64):
        with if_free(cache / "stages" / partial.parent.name / f"{partial.name}.lock") as abandoned:
            if abandoned:
                remove_tree(str(partial))
    clear_abandoned(cache / "transit")


@contextlib.contextmanager
def cache_lock(cache: Path, *, alone: bool) -> Iterator[None]:
    """Builds share it. Pruning has it alone, so that it takes nothing from under a build."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a cache that cannot be written says so when a stage needs to
            cache.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context((cache / "use.lock").open("a+b"))
            fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@contextlib.contextmanager
def tidy_run(cache: Path) -> Iterator[None]:
    """Goes around every command that runs stages."""
    with cache_lock(cache, alone=False), own_temporary_folder():
        clear_partial_entries(cache)
        yield
