"""Keeps the kernels that TensorRT-RTX compiles at a context's first runs, so that the next start skips that."""

import contextlib
import hashlib
import json
import os
from typing import Any, List, Mapping

from ..base.sealed import read_sealed, write_sealed
from .execution import Shape


class KernelCache:
    """Only a speed-up: a damaged file is ignored, and one that cannot be written is done without.

    Each context has its own. When two of one profile share a cache, the second stays on generic, slower kernels.
    """

    def __init__(self, api: Any, engine: Any, folder: str, key: object) -> None:
        self._key = hashlib.sha256(repr(key).encode()).hexdigest()
        self._path = os.path.join(folder, "kernels", self._key)
        self.config = engine.create_runtime_config()
        # By default it starts on generic kernels and swaps in better ones later, which a recorded graph never sees.
        self.config.dynamic_shapes_kernel_specialization_strategy = api.DynamicShapesKernelSpecializationStrategy.EAGER
        self._cache = self.config.create_runtime_cache()
        self._seen: List[Mapping[str, List[int]]] = []
        seen, _, kernels = (read_sealed(self._path, self._key) or b"").partition(b"\n")
        if seen and self._cache.deserialize(kernels):
            self._seen = json.loads(seen)
        self.config.set_runtime_cache(self._cache)

    def keep(self, shapes: Mapping[str, Shape]) -> None:
        """Call it after these shapes have run. For known ones it does not serialize, which would delay their result."""
        listed = {name: list(shape) for name, shape in shapes.items()}
        if listed in self._seen:
            return
        self._seen.append(listed)
        content = json.dumps(self._seen).encode() + b"\n" + bytes(self._cache.serialize() or b"")
        with contextlib.suppress(OSError):
            write_sealed(self._path, self._key, content)
