"""Changes on disk that happen whole or not at all."""

import contextlib
import ctypes
import errno
import fcntl
import os
import platform
import shutil
from typing import Callable, Iterator

from .files import write_whole

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_RENAMEAT2 = {"x86_64": 316, "aarch64": 276}  # by number, since the C library of older boards has no wrapper


def write_atomically(path: str, data: bytes) -> None:
    with write_whole(path, replace=True) as file:
        file.write(data)


@contextlib.contextmanager
def locked(
    path: str, on_wait: Callable[[], None] = lambda: None, *, shared: bool = False, wait: bool = True
) -> Iterator[None]:
    """Holds a lock on a folder, or on a file that it makes. The system releases it if the process dies."""
    descriptor = os.open(path, os.O_RDONLY if os.path.isdir(path) else os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise
            on_wait()
            fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


def flush(path: str) -> None:
    """Waits until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some file systems cannot flush a folder
            raise OSError(error.errno, error.strerror, path) from error
    finally:
        os.close(descriptor)


def exchange(first: str, second: str) -> bool:
    """Swaps two paths in one step. False where the system or the file system cannot."""
    number = _RENAMEAT2.get(platform.machine()) if platform.system() == "Linux" else None
    if number is None:
        return False
    here = ctypes.c_long(_AT_FDCWD)
    arguments = (here, os.fsencode(first), here, os.fsencode(second), ctypes.c_long(_RENAME_EXCHANGE))
    return bool(ctypes.CDLL(None).syscall(ctypes.c_long(number), *arguments) == 0)


def remove_tree(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
