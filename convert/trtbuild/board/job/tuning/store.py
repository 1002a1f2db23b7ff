"""Keeps what tuning has built and timed on this machine, so that an interrupted search goes on where it was."""

import contextlib
import hashlib
import json
import os
import time
from typing import Any, Optional

from ...base.sealed import read_sealed, write_sealed
from ...targets.machine import Machine

BUILD = "build"  # a variant's `Made`, with the time that it took and any error
PLAN = "plan"
KERNELS = "kernels"  # that TensorRT-RTX compiled for it
TIMES = "times"  # a group's measurements

_MOST_BYTES = 2 << 30
_SECONDS_KEPT = 30 * 24 * 3600
_SECONDS_IN_USE = 3600  # by another search, perhaps


class TuningStore:
    """Each file is sealed for this GPU, TensorRT and power mode, so that another's plans and times are never used."""

    def __init__(self, cache: str, machine: Machine) -> None:
        self._folder = os.path.join(cache, "tuning")
        self._identity = machine._replace(warnings=[])

    def _path(self, kind: str, key: str) -> str:
        digest = hashlib.sha256(json.dumps([self._identity, key]).encode()).hexdigest()
        return os.path.join(self._folder, f"{digest}.{kind}")

    def has(self, kind: str, key: str) -> bool:
        return self.read(kind, key) is not None

    def read(self, kind: str, key: str) -> Optional[bytes]:
        path = self._path(kind, key)
        with contextlib.suppress(OSError):
            os.utime(path)
        return read_sealed(path, [self._identity, kind, key])

    def write(self, kind: str, key: str, content: bytes) -> None:
        write_sealed(self._path(kind, key), [self._identity, kind, key], content)

    def read_json(self, kind: str, key: str) -> Any:
        return json.loads(self.read(kind, key) or "null")

    def write_json(self, kind: str, key: str, value: object) -> None:
        self.write(kind, key, json.dumps(value).encode())

    def forget(self, kind: str, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(kind, key))

    def trim(self) -> None:
        """Plans are large and a board's disk is small, so only those that were used last stay."""
        with contextlib.suppress(OSError):
            files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
            total = 0
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                age = time.time() - status.st_mtime
                total += status.st_size if path.endswith((PLAN, KERNELS)) else 0
                is_surplus = total > _MOST_BYTES and age > _SECONDS_IN_USE and path.endswith((PLAN, KERNELS))
                if is_surplus or age > _SECONDS_KEPT:
                    os.unlink(path)
