"""Copies an ONNX file without its doc strings and metadata, where exporters leave stack traces, paths and URLs.

It works on protobuf's wire format, so the weights are streamed and every other byte stays as it is.
"""

import mmap
from pathlib import Path
from typing import Any

import onnx

from ..board.formats.onnx_skeleton import field_opening, field_spans, read_fields

_ANNOTATIONS = ("doc_string", "metadata_props")
_BASE_PATH = (onnx.StringStringEntryProto.KEY_FIELD_NUMBER, b"basepath")  # where external data once lay
_CHUNK = 8 << 20

_Piece = bytes | range  # new bytes, or a span of the file


def copy_without_annotations(source: Path, copy: Path) -> bool:
    """False, with nothing written, if it has none."""
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pieces = _kept(data, range(len(data)), onnx.ModelProto.DESCRIPTOR)
        if sum(map(len, pieces)) == len(data):
            return False
        with copy.open("wb") as out:
            for piece in pieces:
                if isinstance(piece, bytes):
                    out.write(piece)
                else:
                    out.writelines(data[at : min(at + _CHUNK, piece.stop)] for at in piece[::_CHUNK])
    return True


def _kept(data: mmap.mmap, message: range, descriptor: Any) -> list[_Piece]:
    pieces: list[_Piece] = []
    for tag, first, start, end in field_spans(data, message.start, message.stop):
        field = descriptor.fields_by_number.get(tag >> 3)
        name = field.name if field else ""
        if name in _ANNOTATIONS or (name == "external_data" and _BASE_PATH in read_fields(data[start:end])):
            continue
        if field and field.message_type:
            inner = _kept(data, range(start, end), field.message_type)
            size = sum(map(len, inner))
            if size < end - start:
                pieces += [field_opening(field.number, size), *inner]
                continue
        pieces.append(range(first, end))
    return pieces
