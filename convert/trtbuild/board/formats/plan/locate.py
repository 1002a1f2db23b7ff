"""Finds the plan in a file: at its start, behind Ultralytics' metadata, or behind a prefix that we do not know."""

import re
from typing import Any, Dict, NamedTuple, Optional, Union

from ...base.strict_json import parse_object
from ...base.versions import parts
from . import archive, container, flatbuffer, lookalikes
from .header import Header
from .window import MOST, Window

ULTRALYTICS = "ultralytics"
UNKNOWN_PREFIX = "unknown"

_MAGIC = re.compile(rb"[pfv]trt")
_MOST_CANDIDATES = 64
_SIZE_FIRST_REACH = 4096


class Located(NamedTuple):
    window: Window
    header: Header
    wrapper: Optional[str] = None
    metadata: Optional[Dict[str, Any]] = None


def _read_header(window: Window) -> Optional[Header]:
    magic = window.read(0, 4)
    if magic in container.FLAVORS:
        return container.read(window)
    return archive.read(window) if magic == archive.MAGIC else flatbuffer.read(window)


def locate(file: Window) -> Union[Located, lookalikes.Lookalike]:
    head = file.read(0, 1 << 16)
    header = _read_header(file)
    if header and not head.startswith(archive.MAGIC):  # which a timing cache starts with too
        return Located(file, header)
    return (
        _behind_metadata(file)
        or lookalikes.identify(head)
        or (Located(file, header) if header else _behind_prefix(file))
        or lookalikes.NOTHING_KNOWN
    )


def _behind_metadata(file: Window) -> Optional[Located]:
    length = file.number(0, 4)
    if not length or length > MOST or file.read(4, 1) != b"{":
        return None
    try:
        metadata = parse_object(file.read(4, length))
    except ValueError:
        return None
    window = file.part(4 + length)
    header = _read_header(window)
    return Located(window, header, ULTRALYTICS, metadata) if header else None


def _behind_prefix(file: Window) -> Optional[Located]:
    head = file.read(0, MOST)
    for found, _ in zip(_MAGIC.finditer(head), range(_MOST_CANDIDATES)):
        window = file.part(found.start())
        header = _read_header(window)
        if not header or not header.version or not header.declared_size:
            continue
        if found.group() == archive.MAGIC:
            if parts(header.version) >= (8, 6) or parts(header.version) < (6,):
                return None  # the engine section of a container whose start is damaged
        elif header.sections[:1] != (container.ENGINE,):
            continue
        window = window.part(0, header.declared_size)  # what follows the plan belongs to the wrapper
        return Located(window, _read_header(window) or header, UNKNOWN_PREFIX)
    for offset in range(1, min(len(head), _SIZE_FIRST_REACH)):
        if int.from_bytes(head[offset : offset + 8], "little") == file.size - offset:
            header = flatbuffer.read(file.part(offset))
            if header:
                return Located(file.part(offset), header, UNKNOWN_PREFIX)
    return None
