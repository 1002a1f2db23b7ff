"""Opens files that others made without ever hanging on one, and writes files whole or not at all."""

import contextlib
import errno
import os
import stat
from typing import BinaryIO, Iterator

from .errors import UsageError


def open_regular(path: str) -> BinaryIO:
    """Opens a file for reading, unbuffered. A pipe or a device, which may never end, is an OSError."""
    file = open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return file


def refuse_existing(path: str) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists", fix="choose another name, or remove that file first")


@contextlib.contextmanager
def write_whole(path: str, *, replace: bool, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete. Without `replace`, nothing is overwritten."""
    if not replace:
        refuse_existing(path)
    elif os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout and the like must not be renamed over
        with open(path, "wb") as stream:
            yield stream
        return
    partial = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            refuse_existing(path)
        os.replace(partial, path)
    except OSError as error:
        if error.filename in (None, partial):
            error.filename = path
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(partial)
