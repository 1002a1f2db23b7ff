"""Plans of TensorRT 6.0 to 8.5: `ptrt` and 20 more bytes of header, then the payload."""

from typing import NamedTuple, Optional

from ...base.versions import parts
from . import payload
from .header import ARCHIVE_END, Header, check_end_marker
from .window import Window

MAGIC = b"ptrt"
HEADER_SIZE = 24


class _Layout(NamedTuple):
    size_at: int
    crc_at: Optional[int]
    gpu_at: int


_UP_TO_7 = _Layout(12, 20, 28)
_ONLY_8_0 = _Layout(16, 12, 32)
_FROM_8_2 = _Layout(16, None, 32)


def _layout(window: Window, version: Optional[str]) -> _Layout:
    """DRIVE releases have tags of their own, so the size rule that holds decides, and failing that the version."""
    tag = window.number(4, 4)
    if tag == 0:
        return _FROM_8_2
    for layout in (_UP_TO_7, _ONLY_8_0):
        if window.number(layout.size_at, 8) == window.size - HEADER_SIZE:
            return layout
    return _ONLY_8_0 if tag == 43 or (version and parts(version)[0] >= 8) else _UP_TO_7


def read(window: Window) -> Header:
    start = window.read(HEADER_SIZE, payload.SIZE)
    version = payload.version(start)
    layout = _layout(window, version)
    length = window.number(layout.size_at, 8)
    declared = None if length is None else length + HEADER_SIZE
    has_marker = declared == window.size and version is not None and parts(version) >= (8, 4)
    return Header(
        declared_size=declared,
        version=version,
        compute_capabilities=payload.gpu_at(start, layout.gpu_at),
        crc=None if layout.crc_at is None else window.number(layout.crc_at, 4),
        structure=(check_end_marker(window.read(window.size - 4, 4), ARCHIVE_END),) if has_marker else (),
    )
