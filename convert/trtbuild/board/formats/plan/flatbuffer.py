"""Plans of TensorRT 5: the file's size, then a FlatBuffer. There is no magic, so the root table has to tell."""

from typing import List, Optional

from . import payload
from .header import Header
from .window import Window

_BASE = 8
_LARGEST = (1 << 31) + _BASE  # a FlatBuffer cannot be larger


def _fields(window: Window, table: int) -> Optional[List[Optional[int]]]:
    """Where a table's first four fields lie, None for one that is absent. None if there is no table."""
    back = window.number(table, 4, signed=True)
    if not back or table % 4 or table - back < _BASE + 4:
        return None
    vtable = table - back
    length = window.number(vtable, 2)
    table_size = window.number(vtable + 2, 2)
    if not length or not table_size or length % 2 or not 4 <= length <= 256 or not 4 <= table_size <= 1024:
        return None
    offsets = [window.number(vtable + at, 2) if at < length else 0 for at in (4, 6, 8, 10)]
    if any(offset is None or (offset and not 4 <= offset < table_size) for offset in offsets):
        return None
    return [table + offset if offset else None for offset in offsets]


def _follow(window: Window, field: Optional[int]) -> Optional[int]:
    step = None if field is None else window.number(field, 4)
    return field + step if field and step else None


def _small_numbers(window: Window, table: int) -> List[Optional[int]]:
    """An absent field is 0. The values fit their lowest byte, whatever their width."""
    fields = _fields(window, table)
    return [None] * 4 if fields is None else [0 if field is None else window.number(field, 1) for field in fields]


def read(window: Window) -> Optional[Header]:
    declared = window.number(0, 8)
    root = _follow(window, _BASE)
    fields = _fields(window, root) if declared and root and root < declared <= _LARGEST else None
    if not declared or fields is None:
        return None
    version_at = _follow(window, fields[1])
    device_at = _follow(window, fields[2])
    if not version_at or not device_at or max(version_at, device_at) >= declared:
        return None
    numbers = _small_numbers(window, version_at)
    is_cut_off = None in numbers and window.size < declared
    if not is_cut_off and (None in numbers or numbers[0] not in range(1, 6)):
        return None
    major, minor = _small_numbers(window, device_at)[1:3]
    return Header(
        declared_size=declared,
        version=None if is_cut_off else ".".join(map(str, numbers)),
        compute_capabilities=payload.plausible_gpu(major, minor),
    )
