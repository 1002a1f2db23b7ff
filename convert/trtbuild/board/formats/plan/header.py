"""What the first and last bytes of a plan say, whichever layout it has."""

import re
from typing import NamedTuple, Optional, Tuple

from ...base.check import FAIL, PASS, UNKNOWN, Check
from ...base.trt import STANDARD
from .window import Window

RECOPY = "copy the file again in binary mode (scp, rsync) and compare SHA-256 at both ends, or rebuild it"
ARCHIVE_END = b"\x8f\x8b\x8d\x8b"


class Header(NamedTuple):
    """None means that the field could not be read."""

    flavor: str = STANDARD
    declared_size: Optional[int] = None
    version: Optional[str] = None
    compute_capabilities: Optional[Tuple[str, ...]] = None
    hardware_level: Optional[int] = None  # 0 in every ordinary plan; probably its hardware compatibility level
    platform_tag: Optional[bytes] = None
    sections: Tuple[bytes, ...] = ()
    crc: Optional[int] = None  # of all that follows the first 24 bytes
    structure: Tuple[Check, ...] = ()  # the checks of this layout that need no pass over the file


def check_end_marker(found: bytes, marker: bytes) -> Check:
    if found == marker:
        return Check("end-marker", PASS, "present", marker.hex(), found.hex())
    cause = "zeros: space was reserved and the copy never finished" if not any(found) else "other bytes"
    return Check("end-marker", FAIL, f"in its place the file ends with {cause}", marker.hex(), found.hex(), RECOPY)


def check_size(window: Window, header: Header) -> Check:
    """Names the likely cause of a difference from the declared size."""
    declared = header.declared_size
    size = window.size
    if declared == size:
        return Check("size", PASS, f"{size:,} bytes, as its header says", str(declared), str(size))
    if declared is None and size >= 24:
        return Check("size", UNKNOWN, "its declared size cannot be read", None, str(size))
    if declared is None:
        detail = f"the file has {size} bytes, less than a plan's header: the copy was cut short"
        return Check("size", FAIL, detail, "at least 24", str(size), RECOPY)
    detail = f"its header says {declared:,} bytes, the file has {size:,}: {_cause(window, declared)}"
    return Check("size", FAIL, detail, str(declared), str(size), RECOPY)


def _cause(window: Window, declared: int) -> str:
    head = window.read(0, 1 << 16)
    if head.count(b"\r\n") == head.count(b"\n") > 1:
        return "a text-mode transfer (FTP in ASCII mode, Git's autocrlf) turned each LF into CRLF"
    if re.search(rb"\x02(\xc2\x80|\xef\xbf\xbd)\x01\x00", head[:256]):
        return "it was read as text and written back as UTF-8"
    if window.size > declared:
        if window.read(declared, 24) == head[:24]:
            return "a second copy was appended to the first"
        return "bytes were added, or it was written over a longer file"
    if window.read(window.size - 3, 3) == ARCHIVE_END[1:] and b"\r\n" not in head:
        return "its end is there, so bytes were dropped on the way, as by a text-mode transfer"
    return "the copy was cut short (a full disk, an interrupted transfer)"
