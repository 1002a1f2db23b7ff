"""Keeps a run's temporary files together, and clears from the cache what killed runs left."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..board.base.atomic import locked, remove_tree
from ..board.base.workspace import clear_abandoned, run_folder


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
        lock = cache / "stages" / partial.parent.name / f"{partial.name}.lock"
        with contextlib.suppress(OSError), locked(str(lock), wait=False):
            remove_tree(str(partial))
    clear_abandoned(cache / "transit")


@contextlib.contextmanager
def cache_lock(cache: Path, *, alone: bool) -> Iterator[None]:
    """Builds share it. Pruning has it alone, so that it takes nothing from under a build."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a cache that cannot be written says so when a stage needs to
            cache.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(str(cache / "use.lock"), shared=not alone))
        yield


@contextlib.contextmanager
def tidy_run(cache: Path) -> Iterator[None]:
    """Goes around every command that runs stages."""
    with cache_lock(cache, alone=False), own_temporary_folder():
        clear_partial_entries(cache)
        yield
