"""Keeps TensorRT's kernel timings between builds: one file for each GPU model and version, never merged."""

import contextlib
import os
from typing import Iterator

from ..base.atomic import locked
from ..base.child import Progress
from ..base.sealed import read_sealed, write_sealed
from ..targets.file import safe_name
from ..targets.machine import Machine


class TimingCache:
    """The file is sealed for this GPU and version, so TensorRT never sees another's, or damage."""

    def __init__(self, folder: str, machine: Machine, progress: Progress) -> None:
        self._identity = [machine.tensorrt, machine.compute_capability, machine.gpu, machine.cuda, machine.driver]
        self._identity += [f"{machine.multiprocessors}sm"] if machine.multiprocessors else []
        name = safe_name("-".join(filter(None, self._identity)))
        self.path = os.path.join(folder, "timing", name + ".cache")
        self.data = b""
        self._progress = progress

    @property
    def state(self) -> str:
        return "reused" if self.data else "cold"

    def load(self) -> None:
        kept = read_sealed(self.path, self._identity)
        self.data = kept or b""
        if kept is None and os.path.exists(self.path):
            self.set_aside("is damaged, or from another GPU or TensorRT")
        self._progress("reusing the timing cache" if self.data else "there is no timing cache yet")

    def set_aside(self, why: str) -> None:
        self.data = b""
        os.replace(self.path, self.path + ".bad")
        self._progress(f"warning: {self.path} {why}; it is set aside, and this build times every kernel again")

    def save(self, data: bytes) -> None:
        try:
            write_sealed(self.path, self._identity, data)
        except OSError as error:  # the engine is worth more than the next build's time
            self._progress(f"warning: cannot write {self.path}: {error.strerror}")


@contextlib.contextmanager
def timing_cache(folder: str, machine: Machine, progress: Progress) -> Iterator[TimingCache]:
    cache = TimingCache(folder, machine, progress)
    os.makedirs(os.path.dirname(cache.path), exist_ok=True)
    with locked(cache.path + ".lock", lambda: progress("waiting for another build to finish with the timing cache")):
        cache.load()
        yield cache
