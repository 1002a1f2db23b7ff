"""Reads the arrays in an .npy, an .npz or Polygraphy's .json."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ..board.base.errors import UsageError
from ..board.base.limits import excess
from ..graph.constants import Array


def read_arrays(path: Path, first_input: str) -> list[Mapping[str, Array]]:
    try:
        if path.suffix.lower() == ".json":
            from polygraphy.json import from_json

            feeds = from_json(path.read_text(encoding="utf-8-sig"))
            return [{name: np.asarray(value) for name, value in feed.items()} for feed in feeds]
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return [{first_input: loaded}]
        with loaded:
            require_room(path, "by its headers, its content", sum(_claims(loaded.zip)), copies=2)
            return [dict(loaded)]
    except (ValueError, EOFError, AttributeError, TypeError, KeyError, MemoryError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"cannot read arrays from {path}",
            [("cause", str(error))],
            "save it with numpy.save, numpy.savez or `polygraphy run --save-inputs`",
        ) from error


def _claims(archive: zipfile.ZipFile) -> Iterator[int]:
    """NumPy allocates what an array's header claims, before it reads the first value."""
    for member in archive.infolist():
        with archive.open(member) as file:
            if not file.peek().startswith(npy.MAGIC_PREFIX):  # type: ignore[attr-defined]
                yield member.file_size
                continue
            read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read(file)
            yield abs(math.prod(shape)) * dtype.itemsize


def require_room(path: Path, what: str, size: int, copies: int = 4) -> None:
    if problem := excess(what, size, copies):
        raise UsageError(f"{path}: {problem}", fix="if the file is not damaged, split it into smaller ones")
