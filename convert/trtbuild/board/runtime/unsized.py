"""An output whose size depends on the data, as NonZero's does. TensorRT asks for its memory during the run."""

from typing import Any, Optional, Sequence, Tuple

from ..base.errors import Error
from .memory import Buffer, size_of
from .stream import Stream


class UnsizedOutput:
    """Its buffer only grows, so steady frames allocate nothing."""

    def __init__(self, dtype: Any) -> None:
        self.buffer = Buffer(0)
        self.dtype = dtype
        self.shape: Tuple[int, ...] = (0,)
        self._refusal: Optional[Error] = None

    def allocator(self, api: Any) -> Any:
        methods = {"reallocate_output": self._reallocate, "notify_shape": self._note_shape}
        return type("Allocator", (api.IOutputAllocator,), methods)()

    def reserve(self, size: int) -> None:
        if size > self.buffer.size:
            self.buffer = Buffer(size)

    def fetch(self, stream: Stream) -> Any:
        """The last run's values, once `stream` has finished."""
        stream.copy(self.buffer.host, self.buffer.device, size_of(self.shape, self.dtype))
        return self.buffer.view(self.shape, self.dtype)

    def raise_refusal(self) -> None:
        """TensorRT would swallow an exception of the allocator, so it waits here."""
        refusal = self._refusal
        self._refusal = None
        if refusal:
            raise refusal

    def _reallocate(self, _name: str, _memory: int, size: int, _alignment: int) -> int:
        try:
            self.reserve(size)
        except Error as error:
            self._refusal = error
            return 0
        return self.buffer.device

    def _note_shape(self, _name: str, shape: Sequence[int]) -> None:
        self.shape = tuple(shape)
