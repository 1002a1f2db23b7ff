"""Turns a picture into a model's input, and the model's boxes back into the picture's pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..board.base.media import PICTURES
from ..board.base.placement import resize
from .files import open_picture as open_picture

SUFFIXES = PICTURES

Taps = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


@dataclass(frozen=True)
class Placement:
    """Where a picture lies in the input: input = picture * scale + offset. Every pair is (x, y)."""

    size: tuple[int, int]  # of the picture
    resized: tuple[int, int]
    canvas: tuple[int, int]  # the input's size
    region: tuple[int, int, int, int]  # the part of the picture that is resized: left, top, width, height
    corner: tuple[int, int]  # where that part starts in the input; negative where it is cropped

    @property
    def scale(self) -> tuple[float, float]:
        return self.resized[0] / self.region[2], self.resized[1] / self.region[3]

    @property
    def offset(self) -> tuple[float, float]:
        return self.corner[0] - self.region[0] * self.scale[0], self.corner[1] - self.region[1] * self.scale[1]

    def taps(self, axis: int) -> Taps:
        """For each visible column (0) or row (1): the two of the picture that it blends, and the second's weight.

        That is bilinear with no smoothing, as in OpenCV. Pillow smooths when it shrinks, which moves scores.
        """
        start = self.region[axis]
        last = self.region[2 + axis] - 1
        cropped = max(-self.corner[axis], 0)
        visible = np.arange(cropped, min(self.resized[axis], cropped + self.canvas[axis]))
        position = np.clip((visible + 0.5) / self.scale[axis] - 0.5, 0, last)
        first = position.astype(int)
        return start + first, start + np.minimum(first + 1, last), position - first

    def to_picture(self, box: Sequence[float]) -> list[float]:
        return [
            min(max((value - self.offset[i % 2]) / self.scale[i % 2], 0.0), float(self.size[i % 2]))
            for i, value in enumerate(box)
        ]


def fit(size: tuple[int, int], canvas: tuple[int, int], mode: str, region: Sequence[int] | None = None) -> Placement:
    left, top, width, height = region or (0, 0, *size)
    resized, corner = resize((width, height), canvas, mode)
    return Placement(size, resized, canvas, (left, top, width, height), corner)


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
    pixels = np.asarray(picture if shape[axis] == 3 else picture.convert("L"))
    placement = fit(picture.size, (width, height), settings["resize"])
    pixels = _resample(pixels.reshape(picture.height, picture.width, -1), placement)
    values: NDArray[Any] = np.full((height, width, shape[axis]), settings["fill"], np.float32)
    left, top = (max(offset, 0) for offset in placement.corner)
    values[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    values = values[..., ::-1] if settings["channels"] == "bgr" else values
    if np.dtype(dtype).kind == "f":
        mean, std = (np.array(settings[key][: shape[axis]], np.float32) for key in ("mean", "std"))
        values = (values * np.float32(settings["scale"]) - mean) / std
    else:
        values = values.round()
    return np.ascontiguousarray((values.transpose(2, 0, 1) if axis == 1 else values)[None], dtype), placement


def _resample(pixels: NDArray[np.uint8], placement: Placement) -> NDArray[np.float32]:
    """Only the pixels that are blended become floats, so a large picture takes no more memory than it has."""
    above, below, down = placement.taps(1)
    left, right, across = placement.taps(0)
    down = down.astype(np.float32)[:, None, None]
    across = across.astype(np.float32)[:, None]
    upper = pixels.take(above, 0)
    lower = pixels.take(below, 0)
    first, second = (upper.take(side, 1) * (1 - down) + lower.take(side, 1) * down for side in (left, right))
    return np.asarray(first * (1 - across) + second * across)


def seeded_picture(random: np.random.Generator) -> Image.Image:
    """Shapes at several scales. Plain noise averages out, and every such picture would get one answer."""
    layers = [
        np.asarray(
            Image.fromarray(random.integers(0, 256, (n, n, 3), np.uint8)).resize((256, 256), Image.Resampling.BICUBIC)
        )
        for n in (3, 12, 64)
    ]
    return Image.fromarray(np.average(layers, axis=0, weights=(4, 2, 1)).astype(np.uint8))
