"""Brings an array that is not pinned to the GPU, in pieces: each is uploaded while the next ones are copied."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..base import cuda
from .stream import Stream

PIECE_BYTES = 1 << 19
THREADS = min(4, max(1, (os.cpu_count() or 1) // 2))  # one core alone copies a frame slower than a network runs
_helpers = ThreadPoolExecutor(16, "trtbuild-staging")  # starts its threads as they are needed


def stage(array: Any, pinned: Any, device: int, stream: Stream) -> None:
    """Copies `array` to `pinned`, which has its shape, and queues the upload. The caller may then change `array`."""
    count, host = pinned.nbytes // PIECE_BYTES, pinned.ctypes.data
    if count < 2:
        np.copyto(pinned, array)
        stream.copy(device, host, pinned.nbytes)
        return
    source, target = (x.reshape(-1) if array.flags.c_contiguous else x.squeeze() for x in (array, pinned))
    rows, row_bytes = -(-len(target) // count), target.strides[0]
    starts = iter(range(0, len(target), rows))  # shared: each thread takes the next piece

    def copy_pieces() -> None:
        cuda.activate()
        for start in starts:
            piece, offset = target[start : start + rows], start * row_bytes
            np.copyto(piece, source[start : start + rows])
            stream.copy(device + offset, host + offset, piece.nbytes)

    helping = []
    with contextlib.suppress(RuntimeError):  # once the main thread has ended, a pool takes no more work
        for _ in range(min(THREADS, count) - 1):
            helping.append(_helpers.submit(copy_pieces))
    try:
        copy_pieces()
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()
