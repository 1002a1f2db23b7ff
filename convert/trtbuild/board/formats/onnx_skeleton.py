"""An ONNX file's bytes without its weights, made at the level of protobuf's wire format so that it needs no package."""

import mmap
import os
from typing import Callable, Dict, Iterator, Tuple, Union

LARGE = 4096  # bytes; shape inference needs the values of smaller constants

# Field numbers of onnx.proto, and wire types
_GRAPH = 7
_INITIALIZER = 5
_RAW_DATA = 9
_EXTERNAL_DATA = 13
_DATA_LOCATION = 14
_METADATA = 14
_KEY = 1
_VALUE = 2
_EXTERNAL = 1
_VARINT = 0
_BYTES = 2
_FIXED_SIZES = {1: 8, 5: 4}

_Data = Union[bytes, mmap.mmap]


def skeleton_of(path: str) -> bytes:
    """The model, with each large initializer turned into an external-data reference to its place in that same file.

    Raises ValueError for a file that is not protobuf, or is cut short.
    """
    name = os.fsencode(os.path.basename(path))

    def graph(start: int, end: int) -> bytes:
        return _field(_GRAPH, _replacing(data, start, end, _INITIALIZER, initializer))

    def initializer(start: int, end: int) -> bytes:
        is_small = end - start < LARGE
        if is_small or all(tag >> 3 != _RAW_DATA for tag, _, _, _ in field_spans(data, start, end)):
            return _field(_INITIALIZER, data[start:end])
        # The last `data_location` counts, and a model that was saved with external data before has one of its own.
        external = bytes([_DATA_LOCATION << 3 | _VARINT, _EXTERNAL])
        return _field(_INITIALIZER, _replacing(data, start, end, _RAW_DATA, reference) + external)

    def reference(start: int, end: int) -> bytes:
        entries = ((b"location", name), (b"offset", b"%d" % start), (b"length", b"%d" % (end - start)))
        return b"".join(_field(_EXTERNAL_DATA, _field(_KEY, key) + _field(_VALUE, value)) for key, value in entries)

    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _replacing(data, 0, len(data), _GRAPH, graph)


def metadata_of(path: str) -> Dict[str, str]:
    """Of a model that is known to be whole."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        fields = field_spans(data, 0, len(data))
        entries = [
            dict(read_fields(data[start:end])) for tag, _, start, end in fields if tag == _METADATA << 3 | _BYTES
        ]
    pairs = ((entry.get(_KEY), entry.get(_VALUE)) for entry in entries)
    return {
        key.decode(errors="replace"): value.decode(errors="replace")
        for key, value in pairs
        if isinstance(key, bytes) and isinstance(value, bytes)
    }


def read_fields(message: bytes) -> Iterator[Tuple[int, Union[int, bytes]]]:
    """Each field's number, and its value or its bytes."""
    for tag, _, start, end in field_spans(message, 0, len(message)):
        yield tag >> 3, read_varint(message, start)[0] if tag & 7 == _VARINT else message[start:end]


def _replacing(data: _Data, position: int, end: int, field: int, replace: Callable[[int, int], bytes]) -> bytes:
    """A message, with `replace(start, end)` of each payload of `field` in the place of that field."""
    return b"".join(
        replace(start, stop) if tag == field << 3 | _BYTES else data[first:stop]
        for tag, first, start, stop in field_spans(data, position, end)
    )


def field_spans(data: _Data, position: int, end: int) -> Iterator[Tuple[int, int, int, int]]:
    """Each field's tag, and where it, its payload and the next field start."""
    while position < end:
        first = position
        tag, start = read_varint(data, position)
        if tag & 7 == _VARINT:
            position = read_varint(data, start)[1]
        elif tag & 7 == _BYTES:
            size, start = read_varint(data, start)
            position = start + size
        elif tag & 7 in _FIXED_SIZES:
            position = start + _FIXED_SIZES[tag & 7]
        else:
            raise ValueError("unknown wire type")
        if position > end or tag < 8:
            raise ValueError("a field lies outside its message")
        yield tag, first, start, position


def read_varint(data: _Data, position: int) -> Tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number does not end")


def graph_opening(size: int) -> bytes:
    """What precedes a model's graph of that many bytes."""
    return field_opening(_GRAPH, size)


def initializer_opening(tensor: bytes, size: int) -> bytes:
    """What precedes, within a graph, that many bytes of values. `tensor` is the initializer without them."""
    tensor += field_opening(_RAW_DATA, size)
    return field_opening(_INITIALIZER, len(tensor) + size) + tensor


def _field(number: int, payload: bytes) -> bytes:
    return field_opening(number, len(payload)) + payload


def field_opening(number: int, size: int) -> bytes:
    header = bytearray([number << 3 | _BYTES])
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(header) + bytes([size])
