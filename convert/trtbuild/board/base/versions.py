"""TensorRT versions and compute capabilities. Both stay text: 10.10 is not 10.1."""

import re
from typing import Tuple

from .errors import UsageError

# The GPU that each bit of a TensorRT-RTX plan's mask stands for, lowest bit first.
RTX_GPUS = ("7.5", "8.0", "8.6", "8.9", "12.0", "12.1")


def parts(version: str) -> Tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def agree(first: str, second: str) -> bool:
    """Whether two versions are equal in all the parts that both have."""
    return all(a == b for a, b in zip(parts(first), parts(second)))


def parse_version(text: str) -> str:
    if not re.fullmatch(r"[vV]?[0-9]{1,3}(\.[0-9]{1,3}){0,3}", text.strip()):
        raise UsageError(f"'{text}' is not a TensorRT version", fix="write major.minor.patch.build, such as 8.6.13.3")
    return ".".join(map(str, parts(text.strip().lstrip("vV"))))


def parse_compute_capability(text: str) -> str:
    """Takes 8.7 as well as sm_87, sm87 and 87."""
    word = text.strip().lower()
    found = re.fullmatch(r"([1-9][0-9]?)\.([0-9])", word) or re.fullmatch(r"(?:sm_?)?([2-9]|1[0-9])([0-9])", word)
    if not found:
        raise UsageError(f"'{text}' is not a compute capability", fix="write major.minor, such as 8.7")
    return ".".join(found.groups())
