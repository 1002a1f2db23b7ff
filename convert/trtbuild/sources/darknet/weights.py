"""The layout of a weights file: layers claim blocks in order, and the file must hold exactly those."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...board.base.errors import Error
from ...graph.constants import Array
from .cfg import Section

_FLOAT = 4
_SEEDED_HEADER = struct.pack("<3iQ", 0, 2, 0, 0)


@dataclass
class Block:
    section: Section
    layer: int
    role: str
    start: int  # in floats after the header
    count: int
    seeded: tuple[float, float]  # the range of untrained values


class Weights:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.transposed = False  # files from before 2016 store [connected] weights the other way round
        self._path = Path()
        self._header = 0

    @property
    def count(self) -> int:
        return self.blocks[-1].start + self.blocks[-1].count if self.blocks else 0

    def claim(self, section: Section, layer: int, role: str, count: int, seeded: tuple[float, float]) -> Block:
        section.require_room(f"its block of {role}", count)
        self.blocks.append(Block(section, layer, role, self.count, count, seeded))
        return self.blocks[-1]

    def bind(self, path: Path) -> None:
        """Reads from `path` from now on, once its size proves to be the one that the cfg needs."""
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            raise Error(f"{path} is a Git LFS pointer, not the weights", fix="run `git lfs pull`")
        if start.lstrip()[:5].lower() in (b"<!doc", b"<html"):
            raise Error(f"{path} is a web page, not the weights", fix="download the file itself")
        major, minor = struct.unpack("<2i", start[:8].ljust(8, b"\0"))
        self._path = path
        self._header = 20 if major * 10 + minor >= 2 else 16
        self.transposed = major > 1000 or minor > 1000
        expected = self._header + _FLOAT * self.count
        actual = path.stat().st_size
        if actual == expected:
            return
        details = [
            ("expected", f"{expected:,} bytes, with a {self._header}-byte header"),
            ("actual", f"{actual:,} bytes"),
        ]
        short = [b for b in self.blocks if self._header + _FLOAT * (b.start + b.count) > actual]
        if short:
            details.append(("ran out", f"in {_place(short[0])}"))
        else:
            details.append(("spare", f"{actual - expected:,} bytes after the last layer"))
        raise Error(
            f"{path} does not fit the cfg",
            details,
            "copy the weights again, and use the cfg they were trained with (check `filters` and `classes`)",
        )

    def read(self, block: Block) -> Array:
        values = np.fromfile(self._path, "<f4", block.count, offset=self._header + _FLOAT * block.start)
        if not np.isfinite(values).all() or (block.role == "variances" and values.min() < 0):
            raise Error(
                f"{self._path} holds NaN, infinite or impossible values in {_place(block)}",
                fix="the file is damaged or the training diverged: copy it again, or use an earlier checkpoint",
            )
        return values

    def write_seeded(self, path: Path, seed: int = 0) -> None:
        """Writes untrained weights that keep activations in a trained network's range."""
        random = np.random.default_rng(seed)
        with path.open("wb") as file:
            file.write(_SEEDED_HEADER)
            for block in self.blocks:
                low, high = block.seeded
                file.write((random.random(block.count, np.float32) * (high - low) + low).astype("<f4").data)


def _place(block: Block) -> str:
    section = block.section
    return f"the {block.role} of layer {block.layer}, [{section.kind}] at {section.file}:{section.line}"
