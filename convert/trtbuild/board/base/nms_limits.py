"""The bits of the output `limits_hit`, which every NMS of a fixed size has."""

from typing import List

CANDIDATES_HIT = 1
ROUNDS_HIT = 2
_LIMITS = {CANDIDATES_HIT: "candidates", ROUNDS_HIT: "rounds"}


def limits_in(bits: int) -> List[str]:
    """The settings whose bound was reached."""
    return [name for bit, name in _LIMITS.items() if bits & bit]
