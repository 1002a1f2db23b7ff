"""A folder for one job to work in, which does not outlast the next even if this one is killed."""

import contextlib
import fcntl
import os
import tempfile
from typing import Iterator, Optional

from ..base.atomic import locked, remove_tree


@contextlib.contextmanager
def workspace(parent: str) -> Iterator[str]:
    """A folder of this process's own. Those of processes that were killed are cleared away."""
    os.makedirs(parent, exist_ok=True)
    with contextlib.ExitStack() as stack:
        with locked(parent):
            for name in os.listdir(parent):
                _remove_if_abandoned(os.path.join(parent, name))
            folder = tempfile.mkdtemp(dir=parent)
            stack.enter_context(locked(folder))
        stack.callback(remove_tree, folder)
        yield folder


def _remove_if_abandoned(folder: str) -> None:
    descriptor: Optional[int] = None
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        remove_tree(folder)
    if descriptor is not None:
        os.close(descriptor)
