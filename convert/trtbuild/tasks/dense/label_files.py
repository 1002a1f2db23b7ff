"""Reads true maps: KITTI's PNG files, PFM, Middlebury's `.flo`, and `.npy`. NaN marks a pixel with no label."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from ...board.base.errors import UsageError
from ...graph.constants import Array
from ...pictures.files import open_stored

_PFM_HEADER = re.compile(rb"P([Ff])\s+(?:#.*\n\s*)*(\d+)\s+(\d+)\s+([-+]?[\d.]+(?:[eE][-+]?\d+)?)[ \t]*\r?\n")
_FLO_TAG = b"PIEH"
_UNKNOWN_FLOW = 1e9
_KITTI_FLOW_ZERO = 32768
_KITTI_FLOW_STEPS = 64  # to a pixel


def read_scalars(path: Path, png_scale: float) -> Array:
    """Depths or disparities. A PNG holds them times `png_scale`."""
    values = _grey_png(path) / png_scale if path.suffix.lower() == ".png" else np.squeeze(_floats(path))
    if values.ndim != 2:
        raise _unreadable(path, f"its shape is {list(values.shape)}", "save one number for each pixel")
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def read_flow(path: Path) -> Array:
    """(rows, columns, 2)"""
    if path.suffix.lower() == ".png":
        stored = _colour_png(path)
        if stored[..., 2].max() > 1 >= stored[..., 0].max():
            raise _unreadable(path, "its channels are in reverse order", "save u in red, v in green and 1 in blue")
        return np.where(stored[..., 2:] > 0, (stored[..., :2] - _KITTI_FLOW_ZERO) / _KITTI_FLOW_STEPS, np.nan)
    values = np.squeeze(_floats(path))
    if values.ndim == 3 and len(values) == 2:
        values = values.transpose(1, 2, 0)
    if values.ndim != 3 or values.shape[2] != (3 if path.suffix.lower() == ".pfm" else 2):
        raise _unreadable(path, f"its shape is {list(values.shape)}", "save two numbers for each pixel, x first")
    values = values[..., :2]
    return np.where((np.abs(values) < _UNKNOWN_FLOW).all(2, keepdims=True), values, np.nan)


def _floats(path: Path) -> Array:
    try:
        values = {".pfm": _pfm, ".flo": _flo, ".npy": _npy}[path.suffix.lower()](path)
    except (OSError, ValueError, EOFError) as error:
        raise _unreadable(path, getattr(error, "strerror", None) or str(error), "give a whole file") from error
    return values.astype(np.float64)


def _npy(path: Path) -> Array:
    values = np.lib.format.open_memmap(path, mode="r")
    if values.dtype.kind != "f":
        raise _unreadable(path, f"it holds {values.dtype}, of an unknown unit", "save floats, in metres or pixels")
    return np.asarray(values)


def _pfm(path: Path) -> Array:
    """Pillow reads only those with one channel, and flows have three."""
    data = path.read_bytes()
    header = _PFM_HEADER.match(data)
    if not header:
        raise ValueError("it does not start as a PFM file does")
    shape = (int(header[3]), int(header[2]), 3 if header[1] == b"F" else 1)
    return _pixels(data[header.end() :], "<f4" if float(header[4]) < 0 else ">f4", shape)[::-1]


def _flo(path: Path) -> Array:
    data = path.read_bytes()
    if not data.startswith(_FLO_TAG) or len(data) < 12:
        raise ValueError("it does not start as a .flo file does")
    width, height = np.frombuffer(data, "<u4", 2, 4).tolist()
    return _pixels(data[12:], "<f4", (height, width, 2))


def _pixels(data: bytes, dtype: str, shape: tuple[int, int, int]) -> Array:
    height, width, channels = shape
    if len(data) != (expected := 4 * height * width * channels):
        raise ValueError(f"{width}x{height} pixels take {expected:,} bytes, and it has {len(data):,}")
    return np.frombuffer(data, dtype).reshape(shape)


def _grey_png(path: Path) -> Array:
    with open_stored(path, "label") as stored:
        if stored.mode not in ("I;16", "I"):
            raise _unreadable(path, "it is no grey PNG of 16 bits", "give the measured values, not a picture of them")
        return np.asarray(stored, np.float64)


def _colour_png(path: Path) -> Array:
    """Pillow keeps one byte of each 16-bit colour. Told that they are little-endian, it keeps the other."""
    with open_stored(path, "label") as stored, open_stored(path, "label") as again:
        if _storage(stored) != "RGB;16B":
            raise _unreadable(path, "it is no RGB PNG of 16 bits", "give KITTI's flow, not a picture of it")
        again.tile = [tile._replace(args="RGB;16L") for tile in again.tile]  # type: ignore[attr-defined]
        return np.asarray(256.0 * np.asarray(stored) + np.asarray(again))


def _storage(picture: Image.Image) -> object:
    return next((tile.args for tile in getattr(picture, "tile", ())), None)


def _unreadable(path: Path, cause: str, fix: str) -> UsageError:
    return UsageError(f"cannot read the label {path}", [("cause", cause)], fix)
