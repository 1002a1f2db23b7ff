"""Turns a picture into a model's input, and the model's boxes back into the picture's pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .board.errors import UsageError

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
_LETTERBOX_GREY = 127.5


@dataclass(frozen=True)
class Placement:
    """Where the picture lies in the input: input = picture * scale + offset, for x and y."""

    scale: tuple[float, float]
    offset: tuple[int, int]
    size: tuple[int, int]  # of the picture

    def to_picture(self, box: Sequence[float]) -> list[float]:
        return [
            min(max((value - self.offset[i % 2]) / self.scale[i % 2], 0.0), float(self.size[i % 2]))
            for i, value in enumerate(box)
        ]


def open_picture(path: Path) -> Image.Image:
    """Upright and in RGB, whatever its EXIF orientation and mode."""
    try:
        with Image.open(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.mode.startswith("I"):  # converting would clip 16 bits to white
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            return picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UsageError(
            f"cannot read the picture {path}", [("cause", cause)], "give a whole JPEG or PNG file"
        ) from error


def channel_axis(shape: Sequence[int]) -> int | None:
    """1 for NCHW, 3 for NHWC, None for a shape that is no batch of pictures."""
    return next((axis for axis in (1, 3) if len(shape) == 4 and shape[axis] in (1, 3)), None)


def to_input(
    picture: Image.Image, shape: Sequence[int], dtype: str, settings: Mapping[str, Any]
) -> tuple[NDArray[Any], Placement]:
    """One row of an input of `shape`. `settings` is the recipe's `image`."""
    axis = channel_axis(shape)
    assert axis is not None
    height, width = shape[2:] if axis == 1 else shape[1:3]
    pixels = np.asarray(picture if shape[axis] == 3 else picture.convert("L"), np.float32)
    values, placement = _place(pixels.reshape(picture.height, picture.width, -1), width, height, settings["resize"])
    values = values[..., ::-1] if settings["channels"] == "bgr" else values
    if np.dtype(dtype).kind == "f":
        mean, std = (np.array(settings[key][: shape[axis]], np.float32) for key in ("mean", "std"))
        values = (values * np.float32(settings["scale"]) - mean) / std
    else:
        values = values.round()
    return np.ascontiguousarray((values.transpose(2, 0, 1) if axis == 1 else values)[None], dtype), placement


def _place(pixels: NDArray[Any], width: int, height: int, mode: str) -> tuple[NDArray[Any], Placement]:
    rows, columns = pixels.shape[:2]
    size = (width, height)
    if mode != "stretch":
        factor = (min if mode == "letterbox" else max)(width / columns, height / rows)
        size = (max(1, round(columns * factor)), max(1, round(rows * factor)))
    left, top = int((width - size[0]) / 2), int((height - size[1]) / 2)
    resized = _resample(_resample(pixels, 0, size[1], -top, height), 1, size[0], -left, width)
    canvas = np.full((height, width, pixels.shape[2]), _LETTERBOX_GREY, np.float32)
    canvas[max(top, 0) :, max(left, 0) :][: resized.shape[0], : resized.shape[1]] = resized
    return canvas, Placement((size[0] / columns, size[1] / rows), (left, top), (columns, rows))


def _resample(pixels: NDArray[Any], axis: int, size: int, start: int, most: int) -> NDArray[Any]:
    """Bilinear with no smoothing, as detectors are trained. Pillow's smooths when it shrinks, which moves scores."""
    extent = pixels.shape[axis]
    position = np.clip((np.arange(size)[max(start, 0) :][:most] + 0.5) * extent / size - 0.5, 0, extent - 1)
    low = position.astype(int)
    weight = (position - low).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    return np.asarray(
        pixels.take(low, axis) * (1 - weight) + pixels.take(np.minimum(low + 1, extent - 1), axis) * weight
    )


def seeded_picture(random: np.random.Generator) -> Image.Image:
    """Shapes at several scales. Plain noise averages out, and every such picture would get one answer."""
    layers = [
        np.asarray(
            Image.fromarray(random.integers(0, 256, (n, n, 3), np.uint8)).resize((256, 256), Image.Resampling.BICUBIC)
        )
        for n in (3, 12, 64)
    ]
    return Image.fromarray(np.average(layers, axis=0, weights=(4, 2, 1)).astype(np.uint8))
