"""Which GPUs a library holds code for."""

import collections
import os
import re
from typing import List, NamedTuple, Sequence

from ..base.errors import Error
from .process import run

# A desktop GPU also runs code for an earlier one of its generation. NVIDIA promises no such thing for these.
_TEGRA = (53, 62, 72, 87, 101, 110)


class Image(NamedTuple):
    """One source file's code for one GPU."""

    kind: str  # "elf" is machine code; "ptx" would be compiled by the driver when loaded
    gpu: str  # "87", or "90a" for code that only that very GPU runs
    debug: bool


def read_images(path: str, cuobjdump: str) -> List[Image]:
    ran = run([cuobjdump, os.path.abspath(path)])
    if ran.status and "does not contain device code" not in ran.output:
        raise Error(
            f"the GPU code in {path} cannot be read",
            [("cuobjdump", ran.output[-400:])],
            "use a CUDA toolkit as new as the one that compiled it",
        )
    entries = [re.match(r"(elf|ptx) code:.*?arch = sm_(\w+)(.*)", text, re.S) for text in ran.output.split("Fatbin ")]
    return [Image(found.group(1), found.group(2), "has debug info" in found.group(3)) for found in entries if found]


def covers(images: Sequence[Image], compute_capability: str) -> bool:
    """Whether every file has machine code for this GPU: no other GPU may have more images than it can run."""
    usable = sum(image.kind == "elf" and _runs(image.gpu, int(compute_capability.replace(".", ""))) for image in images)
    return usable >= max(collections.Counter((image.kind, image.gpu) for image in images).values(), default=0)


def describe(images: Sequence[Image]) -> str:
    counts = collections.Counter(f"{'sm' if image.kind == 'elf' else 'PTX for sm'}_{image.gpu}" for image in images)
    return ", ".join(f"{name} ({count})" for name, count in sorted(counts.items())) or "no GPU code"


def _runs(code: str, gpu: int) -> bool:
    built = int(code.rstrip("af"))
    if code.endswith("a") or built in _TEGRA or gpu in _TEGRA:
        return built == gpu
    return built // 10 == gpu // 10 and built <= gpu
