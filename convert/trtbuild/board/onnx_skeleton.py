"""An ONNX file's bytes without its weights, made at the level of protobuf's wire format so that it needs no package."""

import mmap
import os
from typing import Callable, Tuple

LARGE = 4096  # bytes; shape inference needs the values of smaller constants

# Field numbers of onnx.proto, and wire types
_GRAPH, _INITIALIZER, _RAW_DATA, _EXTERNAL_DATA, _DATA_LOCATION = 7, 5, 9, 13, 14
_KEY, _VALUE, _EXTERNAL = 1, 2, 1
_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def skeleton_of(path: str) -> bytes:
    """The model, with each large initializer turned into an external-data reference to its place in that same file.

    Raises ValueError for a file that is not protobuf, or is cut short.
    """
    name = os.fsencode(os.path.basename(path))

    def graph(start: int, end: int) -> bytes:
        return _field(_GRAPH, _replacing(data, start, end, _INITIALIZER, initializer))

    def initializer(start: int, end: int) -> bytes:
        is_small = end - start < LARGE
        return _field(_INITIALIZER, data[start:end] if is_small else _replacing(data, start, end, _RAW_DATA, reference))

    def reference(start: int, end: int) -> bytes:
        entries = ((b"location", name), (b"offset", b"%d" % start), (b"length", b"%d" % (end - start)))
        fields = [_field(_EXTERNAL_DATA, _field(_KEY, key) + _field(_VALUE, value)) for key, value in entries]
        return b"".join(fields) + bytes([_DATA_LOCATION << 3 | _VARINT, _EXTERNAL])

    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _replacing(data, 0, len(data), _GRAPH, graph)


def _replacing(data: mmap.mmap, position: int, end: int, field: int, replace: Callable[[int, int], bytes]) -> bytes:
    """A message, with `replace(start, end)` of each payload of `field` in the place of that field."""
    parts = []
    while position < end:
        start = position
        tag, position = _read_varint(data, position)
        if tag & 7 == _VARINT:
            size, position = 0, _read_varint(data, position)[1]
        elif tag & 7 == _BYTES:
            size, position = _read_varint(data, position)
        elif tag & 7 in _FIXED_SIZES:
            size = _FIXED_SIZES[tag & 7]
        else:
            raise ValueError("unknown wire type")
        if position + size > end or tag < 8:
            raise ValueError("a field lies outside its message")
        is_replaced = tag == field << 3 | _BYTES
        parts.append(replace(position, position + size) if is_replaced else data[start : position + size])
        position += size
    return b"".join(parts)


def _read_varint(data: mmap.mmap, position: int) -> Tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number does not end")


def _field(number: int, payload: bytes) -> bytes:
    header, size = bytearray([number << 3 | _BYTES]), len(payload)
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(header) + bytes([size]) + payload
