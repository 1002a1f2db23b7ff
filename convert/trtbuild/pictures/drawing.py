"""Draws what a task has to show on a picture."""

import colorsys
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, ...]

_TINT = 125  # of 255
_LEGEND_LINES = 12
_LEGEND_WIDTH = 320


class Marker(NamedTuple):
    """An object's caption and upright box, in the picture's pixels."""

    caption: str
    colour: Colour
    box: Sequence[float]  # x1, y1, x2, y2
    anchor: Sequence[float] | None = None  # of the caption, where `paint` draws the object in place of the box


@dataclass(frozen=True)
class Overlay:
    markers: Sequence[Marker] = ()  # the best first
    count: int | None = None  # of all objects, where the task finds any
    legend: Sequence[tuple[str, Colour]] = ()
    # Draws all else on a clear layer that covers the picture. The number is the layer's pixels to one of the picture's.
    paint: Callable[[Image.Image, float], None] | None = None
    is_crop: bool = False  # a legend would hide so small a picture, and goes below it

    @property
    def short_legend(self) -> Sequence[tuple[str, Colour]]:
        return self.legend[:_LEGEND_LINES]

    def layer(self, size: tuple[int, int], scale: float = 1) -> Image.Image:
        layer = Image.new("RGBA", size)
        if self.paint:
            self.paint(layer, scale)
        return layer


def colour_of(number: int) -> Colour:
    """Hues that are a golden angle apart never bunch up."""
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb((number * 137.5 + 100) % 360 / 360, 0.68, 1))


def draw(picture: Image.Image, overlay: Overlay) -> Image.Image:
    layer = overlay.layer(picture.size)
    line = line_width(picture.size)
    picture = picture.copy()
    picture.paste(layer, mask=layer)
    start = picture.height if overlay.is_crop else 0
    if overlay.is_crop:
        picture = picture.crop((0, 0, max(picture.width, _LEGEND_WIDTH), start + 8 * line * len(overlay.short_legend)))
    canvas = ImageDraw.Draw(picture)
    font = _font(6 * line)
    taken: list[tuple[float, float, float]] = []

    def place(text: str, left: float, top: float) -> tuple[float, float, float]:
        width = canvas.textbbox((0, 0), text, font)[2] + 2 * line
        left, top = max(0, min(left, picture.width - width)), max(0, top)
        for _ in range(3):  # down past better ones; in a crowd, it would end up far from its object
            top += 8 * line * any(left < b and a < left + width and abs(top - y) < 8 * line for a, b, y in taken)
        taken.append((left, left + width, top))
        return taken[-1]

    legend = enumerate(overlay.short_legend)
    captions = [(text, colour, place(text, 0, start + 8 * line * n)) for n, (text, colour) in legend]
    for marker in overlay.markers:
        left, top, right, bottom = marker.box
        if marker.anchor:
            left, top = marker.anchor
        elif left <= right and top <= bottom:
            canvas.rectangle((left, top, right, bottom), outline=marker.colour, width=line)
        captions.append((marker.caption, marker.colour, place(marker.caption, left, top - 8 * line)))
    for text, colour, (left, right, top) in reversed(captions):  # the best ends up on top
        canvas.rectangle((left, top, right, top + 8 * line), fill=colour)
        canvas.text((left + line, top), text, fill="black", font=font)
    return picture


def line_width(size: Sequence[int]) -> int:
    return max(2, round(min(size) / 200))


@functools.lru_cache(maxsize=4)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def tint(layer: Image.Image, values: NDArray[np.int16], colours: dict[int, Colour]) -> None:
    """Edges are solid, so that two masks of one colour stay apart."""
    palette = np.zeros((max([int(values.max()), *colours]) + 2, 4), np.uint8)  # the last row serves -1
    for number, colour in colours.items():
        palette[number] = (*colour, _TINT)
    values = np.asarray(Image.fromarray(values.astype(np.int32)).resize(layer.size, Image.Resampling.NEAREST))
    pixels = palette[values.clip(-1)]
    around = np.pad(values, 1, mode="edge")
    is_edge = (around[:-2, 1:-1] != around[2:, 1:-1]) | (around[1:-1, :-2] != around[1:-1, 2:])
    pixels[is_edge & (pixels[..., 3] > 0), 3] = 255
    layer.alpha_composite(Image.fromarray(pixels))
