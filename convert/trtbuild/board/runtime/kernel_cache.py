"""Keeps the kernels that TensorRT-RTX compiles at a context's first runs, so that the next start skips that."""

import contextlib
import hashlib
import json
import os
from typing import Any, List, Mapping, Sequence, Tuple

from ..base.sealed import read_sealed, write_sealed


class KernelCache:
    """Only a speed-up: a damaged file is ignored, and one that cannot be written is done without.

    Each context has its own. When two of one profile share a cache, the second stays on generic, slower kernels.
    """

    def __init__(self, api: Any, engine: Any, folder: str, key: object) -> None:
        self._path, self._key = _place(folder, key)
        self.config = eager_config(api, engine)
        self._cache = self.config.create_runtime_cache()
        self._seen: List[Mapping[str, List[int]]] = []
        seen, _, kernels = (read_sealed(self._path, self._key) or b"").partition(b"\n")
        if seen and self._cache.deserialize(kernels):
            self._seen = json.loads(seen)
        self.config.set_runtime_cache(self._cache)

    def keep(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Call it after these shapes have run. For known ones it does not serialize, which would delay their result."""
        listed = {name: list(shape) for name, shape in shapes.items()}
        if listed in self._seen:
            return
        self._seen.append(listed)
        content = json.dumps(self._seen).encode() + b"\n" + bytes(self._cache.serialize() or b"")
        with contextlib.suppress(OSError):
            write_sealed(self._path, self._key, content)


def eager_config(api: Any, engine: Any) -> Any:
    """By default it starts on generic kernels and swaps in better ones later, which a recorded graph never sees."""
    config = engine.create_runtime_config()
    config.dynamic_shapes_kernel_specialization_strategy = api.DynamicShapesKernelSpecializationStrategy.EAGER
    return config


def leave_kernels(folder: str, key: object, kernels: bytes) -> None:
    """For the `KernelCache` with that key, from whoever has compiled them first."""
    with contextlib.suppress(OSError):
        write_sealed(*_place(folder, key), b"[]\n" + kernels)


def _place(folder: str, key: object) -> Tuple[str, str]:
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    return os.path.join(folder, "kernels", digest), digest
