"""Keeps the kernels that TensorRT-RTX compiles at a context's first runs, so that the next start skips that."""

import contextlib
import hashlib
import json
import os
from typing import Any, List, Mapping

from ..base.atomic import write_atomically
from .execution import Shape

_LAYOUT = 2  # a digest of the rest; the shapes that have run, as one line of JSON; TensorRT's own bytes


class KernelCache:
    """Only a speed-up: a damaged file is ignored, and one that cannot be written is done without.

    Each context has its own. When two of one profile share a cache, the second stays on generic, slower kernels.
    """

    def __init__(self, api: Any, engine: Any, folder: str, key: object) -> None:
        self._path = os.path.join(folder, "kernels", hashlib.sha256(repr((key, _LAYOUT)).encode()).hexdigest())
        self.config = engine.create_runtime_config()
        # By default it starts on generic kernels and swaps in better ones later, which a recorded graph never sees.
        self.config.dynamic_shapes_kernel_specialization_strategy = api.DynamicShapesKernelSpecializationStrategy.EAGER
        self._cache = self.config.create_runtime_cache()
        self._seen: List[Mapping[str, List[int]]] = []
        with contextlib.suppress(OSError), open(self._path, "rb") as file:
            seal, content = file.read(32), file.read()
            seen, _, kernels = content.partition(b"\n")
            if hashlib.sha256(content).digest() == seal and self._cache.deserialize(kernels):
                self._seen = json.loads(seen.decode())
        self.config.set_runtime_cache(self._cache)

    def keep(self, shapes: Mapping[str, Shape]) -> None:
        """Call it after these shapes have run. For known ones it does not serialize, which would delay their result."""
        listed = {name: list(shape) for name, shape in shapes.items()}
        if listed in self._seen:
            return
        self._seen.append(listed)
        content = json.dumps(self._seen).encode() + b"\n" + bytes(self._cache.serialize() or b"")
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            write_atomically(self._path, hashlib.sha256(content).digest() + content)
