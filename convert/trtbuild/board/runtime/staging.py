"""Brings an array that is not pinned to the GPU, in pieces: each is uploaded while the others are being copied."""

import contextlib
import functools
import os
import threading
from typing import Any, Callable, Dict, List, Optional

import numpy as np

from .stream import Stream

PIECE_BYTES = 1 << 19  # at least
_PIECES = 4
# One core copies a frame about as slowly as a network runs. Beyond four, waking them costs more than it saves.
THREADS = min(_PIECES, max(1, (os.cpu_count() or 1) // 2))


class _Helper:
    """A thread behind two bare locks. A thread pool's own Python code takes longer than a piece's copy."""

    def __init__(self) -> None:
        self._given = threading.Lock()
        self._done = threading.Lock()
        self._given.acquire()
        self._work: Optional[Callable[[], None]] = None
        threading.Thread(target=self._serve, name="trtbuild-staging", daemon=True).start()

    def start(self, work: Callable[[], None]) -> None:
        self._done.acquire()
        self._work = work
        self._given.release()

    def wait(self) -> bool:
        """False if the work has failed."""
        with self._done:
            return self._work is None

    def _serve(self) -> None:
        while self._given.acquire():
            with contextlib.suppress(Exception):
                self._work = self._work and self._work()
            self._done.release()


_idle: List[_Helper] = []


def stage(array: Any, pinned: Any, device: int, stream: Stream) -> None:
    """Copies `array` to `pinned`, which has its shape, and queues the upload. The caller may then change `array`."""
    count = pinned.nbytes // PIECE_BYTES
    host = pinned.ctypes.data
    if count < 2:
        np.copyto(pinned, array)
        stream.copy(device, host, pinned.nbytes)
        return
    source, target = (x.reshape(-1) if array.flags.c_contiguous else x.squeeze() for x in (array, pinned))
    rows = -(-len(target) // min(count, _PIECES))
    row_bytes = target.strides[0]
    starts = range(0, len(target), rows)
    copies = [functools.partial(np.copyto, target[n : n + rows], source[n : n + rows]) for n in starts]
    helpers: Dict[int, _Helper] = {}
    try:
        with contextlib.suppress(RuntimeError):  # no thread can be started
            for index in (index for index in range(len(copies)) if index % THREADS):
                helpers[index] = _borrow()
                helpers[index].start(copies[index])
        for index, start in enumerate(starts):
            if not (index in helpers and helpers[index].wait()):
                copies[index]()
            offset = start * row_bytes
            stream.copy(device + offset, host + offset, min(rows * row_bytes, pinned.nbytes - offset))
    finally:
        for helper in helpers.values():
            helper.wait()  # or after an interrupt it could write over the next frame
            _idle.append(helper)


def _borrow() -> _Helper:
    try:
        return _idle.pop()
    except IndexError:
        return _Helper()
