"""One job at a time on a GPU. TensorRT picks kernels by timing them, and a neighbour would spoil the times."""

import contextlib
import ctypes
import os
import tempfile
from typing import Iterator

from ..base import cuda
from ..base.atomic import locked
from ..base.child import Progress
from ..base.errors import Error


@contextlib.contextmanager
def gpu_lock(progress: Progress) -> Iterator[None]:
    common = "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()  # each build has its own TMPDIR
    path = os.path.join(common, f"build-engine-gpu-{_identity()}")
    with contextlib.suppress(FileExistsError):  # a folder, since every user may lock that
        os.mkdir(path)
        os.chmod(path, 0o755)
    with locked(path, lambda: progress("waiting for another job on this GPU")):
        yield


def _identity() -> str:
    """By UUID, as CUDA_VISIBLE_DEVICES makes any GPU the first."""
    uuid = ctypes.create_string_buffer(16)
    with contextlib.suppress(AttributeError, Error):
        cuda.call("cuDeviceGetUuid", uuid, 0)
    return uuid.raw.hex()
