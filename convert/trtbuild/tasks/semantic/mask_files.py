"""Masks: pictures with a class number in each pixel, or with one class in white or in the alpha channel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from ...board.base.errors import UsageError
from ...datasets.classes import IGNORED
from ...pictures.files import open_stored

_WHITE = 255
_WHITE_IN_16_BITS = 65535
_FIX = "save it as a grey or palette PNG with no transparency, and a class number in each pixel"


class _Stored(NamedTuple):
    values: NDArray[Any]
    is_two_tone: bool = False  # its 1 stands for white, as where an optimiser has saved it in one bit
    is_drawn_in_alpha: bool = False  # black paint on a clear ground
    is_opaque_black: bool = False  # in spite of an alpha channel


class Masks:
    """The masks of one output. What white means takes all of them to tell, as one may lack its object."""

    def __init__(self, paths: Sequence[Path], mapping: Mapping[int, int], classes: int | None) -> None:
        values: set[int] = set()
        numbers: set[int] = set()  # the values of those masks that could hold any class
        self._is_drawn_in_alpha = False
        has_opaque_black = False
        for stored in map(_read, paths):
            own = set(np.bincount(stored.values.ravel()).nonzero()[0].tolist())
            values |= own
            numbers |= set() if stored.is_two_tone else own
            self._is_drawn_in_alpha |= stored.is_drawn_in_alpha
            has_opaque_black |= stored.is_opaque_black
        if self._is_drawn_in_alpha and has_opaque_black:
            values.add(_WHITE)
        if not mapping and classes == 2 and numbers <= {0, _WHITE, _WHITE_IN_16_BITS}:
            mapping = {_WHITE: 1}
        self._table = _class_table(mapping)
        self.used = {int(self._table[value]) for value in values} - {IGNORED}

    def read(self, path: Path) -> NDArray[Any]:
        """The data's class of each pixel, or IGNORED."""
        stored = _read(path)
        if self._is_drawn_in_alpha and stored.is_opaque_black:
            return np.full(stored.values.shape, self._table[_WHITE])
        return np.asarray(self._table[stored.values])


def _class_table(mapping: Mapping[int, int]) -> NDArray[np.int32]:
    """White is ignored unless `mapping` says otherwise, and means the same at either depth."""
    table = np.arange(_WHITE_IN_16_BITS + 1, dtype=np.int32)
    table[_WHITE] = IGNORED
    for old, new in mapping.items():
        if 0 <= old < len(table):
            table[old] = IGNORED if new in (_WHITE, _WHITE_IN_16_BITS) else new
    if _WHITE_IN_16_BITS not in mapping:
        table[_WHITE_IN_16_BITS] = table[_WHITE]
    return table


def _read(path: Path) -> _Stored:
    """A palette's indices count, and not its colours."""
    with open_stored(path, "mask") as stored:
        if len(stored.getbands()) > 1 and any(";16" in str(tile[3]) for tile in getattr(stored, "tile", ())):
            # Pillow keeps only the high byte of these, which turns every class into 0.
            raise UsageError(f"the mask {path} has several channels of 16 bits", fix=_FIX)
        picture = ImageOps.exif_transpose(stored)
        values = np.asarray(picture)
    if picture.mode in ("LA", "RGBA"):
        return _with_alpha(path, values[..., :-1], values[..., -1])
    if values.ndim == 3:
        return _Stored(_grey(path, values))
    is_black_and_white = (picture.getpalette() or [])[:6] == [0, 0, 0, _WHITE, _WHITE, _WHITE]
    return _Stored(values.astype(np.uint16), picture.mode == "1" or (is_black_and_white and values.max() <= 1))


def _grey(path: Path, colours: NDArray[Any]) -> NDArray[Any]:
    if (colours != colours[..., :1]).any():
        raise UsageError(f"the mask {path} is in colours, which do not say what class each one is", fix=_FIX)
    return colours[..., 0]


def _with_alpha(path: Path, colours: NDArray[Any], alpha: NDArray[Any]) -> _Stored:
    """What is clear is class 0. One paint that is no class number, such as black or red, counts as white."""
    if alpha.min() == alpha.max():
        is_empty = not alpha.any() and (colours == colours[0, 0]).all()
        values = np.zeros_like(alpha) if is_empty else _grey(path, colours)
        return _Stored(values, is_opaque_black=bool(alpha.any() and not values.any()))
    is_painted = alpha > 0
    if (alpha[is_painted] != alpha.max()).any():
        raise UsageError(f"the mask {path} has degrees of transparency, which do not say its classes", fix=_FIX)
    painted = colours[is_painted]
    paint = painted[0]
    if (painted == paint).all():
        is_number = paint.any() and (paint == paint[0]).all()
        return _Stored(np.where(is_painted, paint[0] if is_number else _WHITE, 0), is_drawn_in_alpha=not paint.any())
    if colours[~is_painted].any():
        raise UsageError(f"the mask {path} has values under its clear pixels, which may or may not count", fix=_FIX)
    return _Stored(_grey(path, colours))
