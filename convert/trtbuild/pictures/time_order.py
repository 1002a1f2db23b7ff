"""The files through which one state runs: a recording, or a folder's files in the order of their names."""

from collections.abc import Iterable
from pathlib import Path

from ..board.base.media import is_recording
from .names import in_natural_order


def sequence_of(path: Path) -> Path:
    return path if is_recording(path) else path.parent


def in_sequences(files: Iterable[Path]) -> list[list[Path]]:
    found: dict[Path, list[Path]] = {}
    for path in in_natural_order(files):
        found.setdefault(sequence_of(path), []).append(path)
    return list(found.values())
