"""The start of an engine's payload, from TensorRT 6 on. Each scalar is a 16-bit type, a 16-bit 1, and its value."""

from typing import Optional, Tuple

_BYTE = 2
_WORD = 7
_LONG = 9
_CACHE = 0x18
SIZE = 176


def _is(payload: bytes, offset: int, kind: int) -> bool:
    return payload[offset : offset + 4] in (bytes([kind, 0, 1, 0]), bytes([kind, 0x80, 1, 0]))


def is_timing_cache(payload: bytes) -> bool:
    return _is(payload, 0, _CACHE)


def version(payload: bytes) -> Optional[str]:
    if len(payload) < 20 or not all(_is(payload, offset, _BYTE) for offset in (0, 5, 10, 15)):
        return None
    return ".".join(map(str, payload[4:20:5]))


def word(payload: bytes, offset: int) -> Optional[int]:
    if len(payload) < offset + 4 or not _is(payload, offset - 4, _WORD):
        return None
    return int.from_bytes(payload[offset : offset + 4], "little")


def plausible_gpu(major: Optional[int], minor: Optional[int]) -> Optional[Tuple[str, ...]]:
    return None if major is None or minor is None or not 3 <= major < 20 or minor > 9 else (f"{major}.{minor}",)


def gpu_at(payload: bytes, offset: int) -> Optional[Tuple[str, ...]]:
    return plausible_gpu(word(payload, offset), word(payload, offset + 8))


def container_gpu(payload: bytes) -> Optional[Tuple[str, ...]]:
    """Somewhere after 10.6 the device's description came to open with its memory size, a 64-bit value."""
    return gpu_at(payload, 152 if _is(payload, 40, _LONG) else 44)
