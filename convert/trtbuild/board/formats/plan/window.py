"""Small reads from a part of a file. No offset or count found in the file can make one large."""

import os
from typing import BinaryIO, Iterator, Optional

MOST = 1 << 20


class Window:
    def __init__(self, file: BinaryIO, start: int = 0, size: Optional[int] = None) -> None:
        self.file = file
        self.start = start
        self.size = os.fstat(file.fileno()).st_size - start if size is None else size

    def part(self, offset: int, size: Optional[int] = None) -> "Window":
        left = max(0, self.size - offset)
        return Window(self.file, self.start + offset, left if size is None else min(size, left))

    def read(self, offset: int, count: int) -> bytes:
        """Fewer bytes than asked for, or none, where the window ends."""
        if not 0 <= offset < self.size:
            return b""
        return os.pread(self.file.fileno(), min(count, self.size - offset, MOST), self.start + offset)

    def number(self, offset: int, width: int, signed: bool = False) -> Optional[int]:
        data = self.read(offset, width)
        return int.from_bytes(data, "little", signed=signed) if len(data) == width else None

    def chunks(self) -> Iterator[bytes]:
        return (self.read(offset, MOST) for offset in range(0, self.size, MOST))
