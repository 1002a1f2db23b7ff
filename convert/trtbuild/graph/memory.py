"""Keeps a graph from taking more memory than the machine has. A file of 200 bytes can ask for any amount."""

import contextlib
import math
import resource
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import onnx

from ..board.base.errors import UsageError
from ..board.base.limits import memory
from .types import INVALID, hollow

_lock = threading.Lock()
_limits_before: list[tuple[int, int]] = []  # one for each block that has begun and not ended


@contextlib.contextmanager
def capped() -> Iterator[None]:
    """Within it, an allocation that the machine cannot back fails at once.

    Linux would grant it, and kill the process once it was filled. Sizes that depend on values cannot be told earlier.
    """
    with _lock:
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        _limits_before.append((soft, hard))
        with contextlib.suppress(OSError):  # where there is no /proc
            cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + memory()
            if soft == resource.RLIM_INFINITY or cap < soft:
                resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    try:
        yield
    finally:
        with _lock:
            resource.setrlimit(resource.RLIMIT_AS, _limits_before.pop())


def is_out_of_memory(error: Exception) -> bool:
    signs = ("bad_alloc", "Failed to allocate", "Integer overflow", "size overflow", "would require more than")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def out_of_memory(skeleton: bytes, shapes: Mapping[str, Sequence[int]], cause: str) -> UsageError:
    """`shapes` are those of the inputs that the model was given."""
    details = [("largest", largest)] if (largest := _largest_tensor(skeleton, shapes)) else []
    return UsageError(
        "the model needs too much memory to run here",
        [*details, ("memory", f"{memory() / 2**30:,.1f} GiB"), ("cause", cause)],
        "check that size in the model, lower the batch or the input's size, or use a machine with more memory",
    )


def _largest_tensor(skeleton: bytes, shapes: Mapping[str, Sequence[int]]) -> str | None:
    """None unless ONNX can tell of one that explains the failure."""
    model = hollow(onnx.ModelProto.FromString(skeleton))
    for value in model.graph.input:
        for dimension, length in zip(value.type.tensor_type.shape.dim, shapes.get(value.name, ()), strict=False):
            dimension.dim_value = length
    try:
        graph = onnx.shape_inference.infer_shapes(model).graph
    except INVALID:
        return None
    sizes = []
    for value in (*graph.value_info, *graph.output):
        kind = value.type.tensor_type
        shape = [dimension.dim_value for dimension in kind.shape.dim]
        if kind.elem_type:
            size = math.prod(shape) * onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).itemsize
            sizes.append((size, value.name, shape))
    size, name, shape = max(sizes, default=(0, "", []))
    return f"the tensor '{name}' is {shape}, which takes {size / 2**30:,.1f} GiB" if size > memory() // 8 else None
