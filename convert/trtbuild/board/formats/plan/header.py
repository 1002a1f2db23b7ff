"""What the first and last bytes of a plan say, whichever layout it has."""

from typing import NamedTuple, Optional, Tuple

from ...base.check import FAIL, PASS, Check
from ...base.trt import STANDARD

RECOPY = "copy the file again in binary mode (scp, rsync) and compare SHA-256 at both ends, or rebuild it"
ARCHIVE_END = b"\x8f\x8b\x8d\x8b"


class Header(NamedTuple):
    """None means that the field could not be read."""

    flavor: str = STANDARD
    declared_size: Optional[int] = None
    version: Optional[str] = None
    compute_capabilities: Optional[Tuple[str, ...]] = None
    gpu_mask: Optional[int] = None  # TensorRT-RTX only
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
