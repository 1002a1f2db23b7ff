"""Reads picture files: upright, in RGB of 8 bits, and no larger than a limit."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps

from ..board.base.errors import UsageError
from ..board.base.limits import excess
from ..board.base.media import PICTURES
from . import bit_depth

MOST_PIXELS = 80_000_000
_LONGEST_SIDE = 65_535
_NEIGHBOURS = 64  # how many pictures of a folder are searched for one that shows their depth


def require_sound_size(path: Path, width: int, height: int) -> None:
    """A file of a few kilobytes can claim any size, so this comes before any decoding."""
    if width * height > MOST_PIXELS or max(width, height) > _LONGEST_SIDE:
        raise _too_large(path, f"{width}x{height}")
    if problem := excess("in FP32 it", 12 * width * height, copies=2):
        raise UsageError(f"{path}: {problem}", fix="scale the picture down")


def _too_large(path: Path, size: str) -> UsageError:
    limit = f"{MOST_PIXELS:,} pixels, and {_LONGEST_SIDE:,} on a side"
    return UsageError(f"{path} is too large", [("size", size), ("limit", limit)], "scale it down, or cut it into tiles")


@contextlib.contextmanager
def open_stored(path: Path, kind: str = "picture", content: BinaryIO | None = None) -> Iterator[Image.Image]:
    """The file as it is stored, not yet decoded. A failure to decode it in the block is reported with its name.

    With `content`, that is read, and `path` only names it.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
            stored = Image.open(content or path)
        with stored:
            require_sound_size(path, *stored.size)
            yield stored
    except Image.DecompressionBombError as error:
        raise _too_large(path, f"over {2 * MOST_PIXELS:,} pixels") from error
    except MemoryError as error:
        raise UsageError(f"the {kind} {path} does not fit in memory", fix="scale it down") from error
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        fix = "give a whole JPEG or PNG file"
        raise UsageError(f"cannot read the {kind} {path}", [("cause", cause)], fix) from error


class PictureReader:
    """Reads the pictures of one data set, which all have the same white. `bits` is the recipe's `image.bits`."""

    def __init__(self, files: Sequence[Path], bits: int | None, warn: Callable[[str], None]) -> None:
        self._files = files
        self._bits = bits
        self._warn = warn
        self._full_depth_folders: set[Path] = set()

    def open(self, path: Path) -> Image.Image:
        """Upright and in RGB, whatever its EXIF orientation and mode."""
        with open_stored(path) as stored:
            values = bit_depth.deep_values(path, stored, self._bits)
            if values is None:
                return ImageOps.exif_transpose(stored).convert("RGB")
            if values.itemsize > 1:
                bits = self._bits or self._unstated_bits(path, int(values.max()))
                values = bit_depth.to_8_bits(path, values, bits)
            return Image.fromarray(values).convert("RGB")

    def _unstated_bits(self, path: Path, largest: int) -> int:
        if not bit_depth.is_ambiguous(largest) or path.parent in self._full_depth_folders:
            return 16
        beside = [file for file in self._files if file.parent == path.parent and file.suffix.lower() in PICTURES]
        bright = next(filter(_needs_16_bits, beside[:: len(beside) // _NEIGHBOURS + 1]), None)
        if bright is None:
            raise bit_depth.unknown_depth(path, largest)
        self._warn(f"{path.name} is read as a dark 16-bit picture, as {bright.name} has 16 bits; see `image.bits`")
        self._full_depth_folders.add(path.parent)
        return 16


def _needs_16_bits(path: Path) -> bool:
    with open_stored(path) as stored:
        values = bit_depth.deep_values(path, stored, None)
    return values is not None and int(values.max()) > bit_depth.LARGEST_OF_14_BITS


def open_picture(path: Path, bits: int | None = None) -> Image.Image:
    """A picture that belongs to no data set."""
    return PictureReader([], bits, lambda _text: None).open(path)
