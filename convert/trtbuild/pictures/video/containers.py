"""Tells from a video file's own framing that its end is missing. FFmpeg reads most such files as if they were whole."""

import os
from pathlib import Path
from typing import BinaryIO

_MATROSKA_CLUSTER = 0x1F43B675
_MATROSKA_SEGMENT = 0x18538067
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TRANSPORT_SYNC = 0x47
_TRANSPORT_PACKETS = ((188, 0), (192, 4), (204, 0))  # each kind's size, and where its sync byte is
_TAIL = 8192  # bytes; no muxer pads with so many zeros


def missing_end(path: Path, demuxer: str) -> str | None:
    """What shows that the file is cut, if anything does. `demuxer` is FFmpeg's name for its format."""
    size = path.stat().st_size
    stated_size = {"mov": _mp4_size, "matroska": _matroska_size, "avi": _avi_size, "asf": _asf_size}
    with path.open("rb") as file:
        if read_size := stated_size.get(demuxer.partition(",")[0]):
            stated = read_size(file, size)
            return f"it has {size:,} bytes, and its headers state at least {stated:,}" if stated > size else None
    tail = _tail(path)
    if not any(tail):
        return "it ends in zeros, where its content was never written"
    if demuxer == "mpegts" and not any(_ends_with_packets(tail, *kind) for kind in _TRANSPORT_PACKETS):
        return "it ends in the middle of a packet"
    return None


def ends_in_zeros(path: Path) -> bool:
    return not any(_tail(path)[-64:])


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        return file.read()


def _ends_with_packets(tail: bytes, size: int, sync: int) -> bool:
    return set(tail[len(tail) % size + sync :: size][-4:]) == {_TRANSPORT_SYNC}


def _mp4_size(file: BinaryIO, size: int) -> int:
    end = 0
    while end + 8 <= size:
        file.seek(end)
        header = file.read(16)
        length = int.from_bytes(header[:4], "big")
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        # A length of 0 means the rest of the file, and phones append data of their own that is no box.
        if length < 8 or (end + length > size and header[4:8] not in (b"mdat", b"moov", b"moof")):
            break
        end += length
    return end


def _matroska_size(file: BinaryIO, size: int) -> int:
    """A live recording leaves the length of its segment and clusters open, and then what they hold is followed."""
    while file.tell() < size:
        element, _ = _ebml_number(file)
        marked, width = _ebml_number(file)
        if not element or not marked:
            return size
        length = marked - (1 << 7 * width)
        if length == (1 << 7 * width) - 1 and element in (_MATROSKA_SEGMENT, _MATROSKA_CLUSTER):
            continue
        if element == _MATROSKA_SEGMENT or file.tell() + length > size:
            return file.tell() + length
        file.seek(length, os.SEEK_CUR)
    return size


def _ebml_number(file: BinaryIO) -> tuple[int, int]:
    """Its value, with the bit that marks its width, and that width in bytes."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return 0, 0
    width = 9 - first[0].bit_length()
    return int.from_bytes((first + file.read(width - 1)).ljust(width, b"\0"), "big"), width


def _avi_size(file: BinaryIO, size: int) -> int:
    """Past a gigabyte, an AVI is several RIFF chunks. One that was written to a pipe states no length."""
    end = 0
    while end < size and (header := file.read(8)).startswith(b"RIFF") and header[4:] != b"\xff" * 4:
        end = file.seek(int.from_bytes(header[4:], "little"), os.SEEK_CUR)
    return end


def _asf_size(file: BinaryIO, size: int) -> int:
    file.seek(30)
    while len(header := file.read(24)) == 24 and (length := int.from_bytes(header[16:], "little")) >= 24:
        if header.startswith(_ASF_FILE_PROPERTIES):
            properties = file.read(68)
            is_broadcast = int.from_bytes(properties[64:], "little") & 1
            return size if is_broadcast else int.from_bytes(properties[16:24], "little")
        file.seek(min(length - 24, size), os.SEEK_CUR)
    return size
