"""Hashes a new engine once. From there on, a copy is compared with it, which is several times faster."""

import errno
import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

_CHUNK = 1 << 17


def write_hashed(path: str, data: Any) -> str:
    """Writes a buffer and returns the file's SHA-256."""
    view = memoryview(data).cast("B")  # TensorRT calls its bytes floats
    with ThreadPoolExecutor(1) as pool, open(path, "w+b") as file:
        digest = pool.submit(hashlib.sha256, view)
        file.write(view)
        file.seek(0)
        if any(file.read(_CHUNK) != view[at : at + _CHUNK].tobytes() for at in range(0, len(view) + 1, _CHUNK)):
            raise OSError(errno.EIO, "The disk does not give back what was written", path)
    return digest.result().hexdigest()


def same_bytes(first: BinaryIO, second: BinaryIO) -> bool:
    return all(chunk == second.read(_CHUNK) for chunk in iter(lambda: first.read(_CHUNK), b"")) and not second.read(1)
