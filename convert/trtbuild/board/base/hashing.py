"""Hashes a new engine once. From there on, a copy is compared with it, which is several times faster."""

import errno
import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, Iterable

_CHUNK = 1 << 17


def write_hashed(path: str, data: Any) -> str:
    """Writes a buffer and returns the file's SHA-256."""
    view = memoryview(data).cast("B")  # TensorRT calls its bytes floats
    with ThreadPoolExecutor(1) as pool, open(path, "w+b") as file:
        digest = pool.submit(hashlib.sha256, view)
        file.write(view)
        file.seek(0)
        if not _holds(file, (view[at : at + _CHUNK].tobytes() for at in range(0, len(view), _CHUNK))):
            raise OSError(errno.EIO, "The disk does not give back what was written", path)
    return digest.result().hexdigest()


def same_bytes(first: BinaryIO, second: BinaryIO) -> bool:
    return _holds(second, iter(lambda: first.read(_CHUNK), b""))


def _holds(file: BinaryIO, chunks: Iterable[bytes]) -> bool:
    """Whether the rest of the file is these chunks, and nothing after them."""
    return all(chunk == file.read(len(chunk)) for chunk in chunks) and not file.read(1)
