"""How a program names GPU memory that it has only a pointer to."""

from typing import Any, NamedTuple, Optional, Tuple

DEFAULT_STREAM = 1  # CUDA's handle of the legacy default stream


class DeviceArray(NamedTuple):
    """A C-contiguous array in GPU memory that the caller owns. Work queued on `stream` is waited for."""

    pointer: int
    shape: Tuple[int, ...]
    dtype: Any
    stream: Optional[int] = DEFAULT_STREAM
