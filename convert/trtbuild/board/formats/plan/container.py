"""Plans of TensorRT 8.6 and later (`ftrt`) and of TensorRT-RTX (`vtrt`): a table of sections, the engine first."""

import struct
from typing import List, NamedTuple, Optional, Tuple

from ...base.check import FAIL, PASS, UNKNOWN, Check
from ...base.trt import RTX, STANDARD
from ...base.versions import RTX_GPUS, parts
from . import archive, payload
from .header import ARCHIVE_END, RECOPY, Header, check_end_marker
from .window import Window

FLAVORS = {b"ftrt": STANDARD, b"vtrt": RTX}
ENGINE = b"NGNE"
WEIGHTS = b"THGW"

_TABLE_AT = {STANDARD: 32, RTX: 64}
_NEWEST_SEEN = {STANDARD: (10, 15), RTX: (1, 7)}  # a later engine section may look different without being damaged
_END = b"\x99\x8b\x8d\x8b"
_ENTRY = struct.Struct("<4s4xQQ")
_MOST_SECTIONS = 4096
_UPGRADE = "upgrade build-engine; if the file is not from a new TensorRT, " + RECOPY


class _Section(NamedTuple):
    tag: bytes
    offset: int
    size: int


def read(window: Window) -> Header:
    flavor = FLAVORS[window.read(0, 4)]
    container_format = window.number(4, 4)
    if container_format:
        detail = f"its container has format {container_format}, and only format 0 is known"
        return Header(flavor, structure=(Check("sections", UNKNOWN, detail, "0", str(container_format), _UPGRADE),))
    declared = window.number(16, 8)
    stamp = window.read(24, 4)
    version = ".".join(map(str, stamp)) if len(stamp) == 4 else None
    count = window.number(8, 8) or 0
    table = window.read(_TABLE_AT[flavor], min(count, _MOST_SECTIONS) * _ENTRY.size)
    sections = [_Section(*entry) for entry in _ENTRY.iter_unpack(table[: len(table) - len(table) % _ENTRY.size])]
    engine = window.part(sections[0].offset, sections[0].size) if sections else window.part(0, 0)
    start, engine_size = _open_engine(engine)
    structure: Tuple[Check, ...] = ()
    if declared == window.size and version:
        table_fault = _table_fault(window, sections, count, _TABLE_AT[flavor])
        check = _check_sections(
            table_fault, _engine_fault(engine, engine_size), flavor, version, payload.version(start)
        )
        structure = (check, check_end_marker(window.read(window.size - 4, 4), _END))
    elif b"\r\n" in window.read(8, 21) and payload.version(start) is None:  # a text-mode copy has moved the fields
        return Header(flavor, declared)
    tag = window.read(28, 4)
    header = Header(
        flavor,
        declared,
        version,
        platform_tag=tag if len(tag) == 4 and any(tag) else None,
        sections=tuple(section.tag for section in sections),
        structure=structure,
    )
    if flavor == STANDARD:
        gpus = payload.container_gpu(start)
        return header._replace(compute_capabilities=gpus, hardware_level=payload.word(start, 28))
    mask = window.number(32, 4)  # the payload says 8.0 whatever was asked for
    if mask is None:
        return header
    named = tuple(gpu for bit, gpu in enumerate(RTX_GPUS) if mask >> bit & 1)
    return header._replace(compute_capabilities=named if named or not mask else None)


def _open_engine(engine: Window) -> Tuple[bytes, Optional[int]]:
    """The start of the payload, and the size that the section's own header gives it."""
    if engine.read(0, 4) != archive.MAGIC:
        return b"", None
    header_size, size_at = (20, 8) if engine.number(4, 4) else (24, 16)
    length = engine.number(size_at, 8)
    return engine.read(header_size, payload.SIZE), None if length is None else length + header_size


def _aligned(offset: int) -> int:
    return -(-offset // 8) * 8


def _table_fault(window: Window, sections: List[_Section], count: int, table_at: int) -> Optional[str]:
    if not sections or len(sections) != count:
        return f"the header counts {count:,} sections"
    if sections[0].tag != ENGINE:
        return "the first section is not the engine"
    cursor = table_at + count * _ENTRY.size
    for number, section in enumerate(sections, 1):
        if section.offset % 8 or section.offset < cursor:
            return f"section {number} is misaligned or overlaps what comes before it"
        cursor = section.offset + section.size
        if cursor > window.size - len(_END):
            return f"section {number} reaches past the end of the file"
    if _aligned(cursor) + len(_END) != window.size or any(window.read(cursor, _aligned(cursor) - cursor)):
        return "the last section does not end where the file does"
    return None


def _engine_fault(engine: Window, declared: Optional[int]) -> Optional[str]:
    if declared != engine.size:
        return "the engine section's own header does not agree with the section table"
    if engine.read(engine.size - 4, 4) != ARCHIVE_END:
        return "the engine section has lost its end marker"
    return None


def _check_sections(
    table: Optional[str], engine: Optional[str], flavor: str, outer: str, inner: Optional[str]
) -> Check:
    if table:
        return Check("sections", FAIL, table, fix=RECOPY)
    if inner not in (None, outer):
        return Check("sections", FAIL, f"the header says version {outer}, the engine {inner}", outer, inner, RECOPY)
    fault = engine or (None if inner else "the engine section does not repeat the version")
    if fault is None:
        return Check("sections", PASS, "the section table is consistent")
    if parts(outer)[:2] > _NEWEST_SEEN[flavor]:
        return Check("sections", UNKNOWN, fault, fix=_UPGRADE)
    return Check("sections", FAIL, fault, fix=RECOPY)
