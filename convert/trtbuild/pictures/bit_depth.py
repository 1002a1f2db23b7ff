"""Pictures with more than 8 bits. Cameras put 10, 12 or 14 in a file of 16, and the file does not say so."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..board.base.errors import UsageError

LARGEST_OF_14_BITS = (1 << 14) - 1

# Pillow keeps only the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
_OPPOSITE_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B" if np.little_endian else "16L"}


def is_ambiguous(largest: int) -> bool:
    """Whether a 16-bit picture with this largest value may as well be a brighter one of fewer bits."""
    return 0 < largest <= LARGEST_OF_14_BITS


def unknown_depth(path: Path, largest: int) -> UsageError:
    fewest = next(bits for bits in (8, 10, 12, 14) if largest < 1 << bits)
    return UsageError(
        f"{path} does not say how many of its 16 bits are used",
        [("cause", f"its largest value is {largest:,}, so it has as few as {fewest} bits, or 16 and is dark")],
        f"state the camera's depth in the recipe, as in `image: {{bits: {fewest}}}` or `image: {{bits: 16}}`",
    )


def to_8_bits(path: Path, values: NDArray[Any], bits: int) -> NDArray[np.uint8]:
    white = (1 << bits) - 1
    if (largest := int(values.max())) > white:
        raise UsageError(
            f"{path} has more than the {bits} bits that `image.bits` states",
            [("expected", f"values up to {white:,}"), ("actual", f"up to {largest:,}")],
            "correct `image.bits`, or keep the pictures of another camera apart",
        )
    levels = (np.linspace(0, 65535, white + 1).round() // 256).astype(np.uint8)
    return np.asarray(levels[values])


def deep_values(path: Path, stored: Any, bits: int | None, content: BinaryIO | None = None) -> NDArray[Any] | None:
    """The upright pixels of a file of over 8 bits: uint8 where their white is known, and otherwise uint16."""
    layout = _layout(stored)
    if stored.format == "PPM" and stored.mode != "F":
        return _netpbm_values(path, stored)
    if layout == "I;12":
        return to_8_bits(path, _upright(stored), 12)
    if stored.mode == "F" or (stored.mode == "I" and stored.format == "TIFF"):
        return _32_bit_values(_upright(stored), bits)
    if stored.mode.startswith("I"):
        return _upright(stored).astype(np.uint16)
    if layout == "LA;16B":
        return np.asarray(_decoded_as(content or path, "RGBA").view(">u2")[..., 0], np.uint16)
    channels, _, order = layout.partition(";")
    if channels in ("RGB", "RGBA", "RGBX") and order in _OPPOSITE_ORDER:
        low = _decoded_as(content or path, f"{channels};{_OPPOSITE_ORDER[order]}")
        return np.asarray(_upright(stored)[..., :3].astype(np.uint16) << 8 | low[..., :3])
    return None


def _upright(stored: Image.Image) -> NDArray[Any]:
    return np.array(ImageOps.exif_transpose(stored))


def _layout(stored: Any) -> str:
    """Pillow's raw mode, such as RGB;16B."""
    if stored.format not in ("PNG", "TIFF") or not stored.tile:
        return ""
    arguments = stored.tile[0][3]
    return str(arguments if isinstance(arguments, str) else arguments[0])


def _decoded_as(file: Path | BinaryIO, layout: str) -> NDArray[Any]:
    stored: Any
    with Image.open(file) as stored:
        stored.tile = [
            tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
            for tile in stored.tile
        ]
        return _upright(stored)


def _netpbm_values(path: Path, stored: Any) -> NDArray[Any] | None:
    """The header states white, and Pillow scales to it. But 65535 is what programs write whatever the camera had."""
    decoder, _, offset, arguments = stored.tile[0]
    white = 65535 if isinstance(arguments, str) and stored.mode == "I" else arguments[-1]
    if stored.mode == "I":
        values = _upright(stored).astype(np.uint16)
        return values if white == 65535 else to_8_bits(path, values, 16)
    if white == 65535 and decoder == "ppm":
        shape = (stored.height, stored.width, 3)
        return np.fromfile(path, ">u2", int(np.prod(shape)), offset=offset).reshape(shape).astype(np.uint16)
    return None


def _32_bit_values(values: NDArray[Any], bits: int | None) -> NDArray[Any]:
    """They state no white. It is 1, 255 or that of 16 bits where they fit one, overshoot aside; else their largest."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low = float(values.min())
    high = float(values.max())
    white = next((level for level in (1, 255, 65535) if high <= 2 * level), high)
    if low < -white / 10 and low < high:
        return np.asarray(((values - low) * (255 / (high - low))).round(), np.uint8)
    if white == 65535 or (bits and white == 255):
        return np.asarray(values.round().clip(0, 65535), np.uint16)
    return np.asarray((values * (255 / white)).round().clip(0, 255), np.uint8)
