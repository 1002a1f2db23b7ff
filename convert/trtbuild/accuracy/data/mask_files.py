"""Masks: pictures with a class number in each pixel."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ...board.base.errors import UsageError

IGNORED = -1

_VOID = (255, 65535)


def read_mask(path: Path, mapping: Mapping[int, int]) -> NDArray[Any]:
    """A palette's indices count, and not its colours. 255 is ignored unless `mapping` says otherwise."""
    values = _values(path)
    table = np.arange(max(int(values.max()), *_VOID, *mapping) + 1, dtype=np.int32)
    table[list(_VOID)] = IGNORED
    for old, new in mapping.items():
        if old >= 0:
            table[old] = IGNORED if new in _VOID else new
    return np.asarray(table[values])


def are_black_and_white(paths: Iterable[Path]) -> bool:
    """Then 255 is a class. One mask cannot tell: its object may be absent, and its 255 mean ignored."""
    return all(np.isin(_values(path), (0, 255)).all() for path in paths)


def _values(path: Path) -> NDArray[Any]:
    try:
        with Image.open(path) as stored:
            values = np.asarray(ImageOps.exif_transpose(stored))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read the mask {path}", [("cause", str(error))], "give a whole PNG file") from error
    if values.ndim == 3:
        if values.shape[2] >= 3 and (values[..., :3] != values[..., :1]).any():
            fix = "save it as a grey or palette PNG, with a class number in each pixel"
            raise UsageError(f"the mask {path} is in colours, which do not say what class each one is", fix=fix)
        values = values[..., 0]
    return values.astype(np.uint16)
