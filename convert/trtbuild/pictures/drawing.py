"""Draws findings: boxes, instance masks, skeletons, rotated boxes, class masks and a classifier's answer."""

import colorsys
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..board.results import rotated
from ..board.results.findings import Findings, Found, Json, label_of

Colour = tuple[int, ...]

_TINT = 125  # of 255
_SEEN = 0.5  # the confidence from which a keypoint is drawn
_LEGEND_LINES = 12
_BACKGROUNDS = ("background", "__background__", "_background_", "bg", "void", "unlabeled", "unlabelled", "class 0")
# Runs of joined points, for the 17 of COCO: the face, the arms by the shoulders, the legs by the hips, and the sides.
_SKELETONS = {17: ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))}


class Area(NamedTuple):
    output: str
    category: int
    label: str
    share: float  # of the picture
    colour: Colour | None  # the background has none


def colour_of(number: int) -> Colour:
    """Hues that are a golden angle apart never bunch up."""
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb((number * 137.5 + 100) % 360 / 360, 0.68, 1))


def draw(picture: Image.Image, findings: Findings, model: Json) -> Image.Image:
    layer, line = shapes(picture.size, findings, model), _line(picture.size)
    picture = picture.copy()
    picture.paste(layer, mask=layer)
    canvas, font = ImageDraw.Draw(picture), _font(6 * line)
    taken: list[tuple[float, float, float]] = []

    def place(text: str, left: float, top: float) -> tuple[float, float, float]:
        width = canvas.textbbox((0, 0), text, font)[2] + 2 * line
        left, top = max(0, min(left, picture.width - width)), max(0, top)
        for _ in range(3):  # down past better ones; in a crowd, it would end up far from its object
            top += 8 * line * any(left < b and a < left + width and abs(top - y) < 8 * line for a, b, y in taken)
        taken.append((left, left + width, top))
        return taken[-1]

    captions = [
        (text, colour, place(text, 0, 8 * line * n)) for n, (text, colour) in enumerate(legend(findings, model))
    ]
    for found in findings.objects:
        left, top, right, bottom = found.box
        if found.rotated_box:
            left, top = min(rotated.corners(found.rotated_box).tolist(), key=lambda corner: corner[1])
        elif left <= right and top <= bottom:
            canvas.rectangle((left, top, right, bottom), outline=colour_of(found.category), width=line)
        text = f"{label_of(model, found.category)} {found.score:.2f}"
        captions.append((text, colour_of(found.category), place(text, left, top - 8 * line)))
    for text, colour, (left, right, top) in reversed(captions):  # the best ends up on top
        canvas.rectangle((left, top, right, top + 8 * line), fill=colour)
        canvas.text((left + line, top), text, fill="black", font=font)
    return picture


def shapes(size: tuple[int, int], findings: Findings, model: Json, scale: float = 1) -> Image.Image:
    """A clear layer of `size` with all but upright boxes and text. `scale` is from the findings' pixels to its own."""
    layer, line = Image.new("RGBA", size), _line(size)
    areas = list(areas_of(findings, model))
    for name, mask in findings.classes.items():
        _tint(layer, mask, {area.category: area.colour for area in areas if area.output == name and area.colour})
    if findings.owners is not None:
        _tint(layer, findings.owners, {n: colour_of(found.category) for n, found in enumerate(findings.objects)})
    canvas = ImageDraw.Draw(layer)
    for found in reversed(findings.objects):
        if found.rotated_box:
            corners = [(x * scale, y * scale) for x, y in rotated.corners(found.rotated_box).tolist()]
            canvas.line([*corners, *corners[:2]], colour_of(found.category), line, "curve")
        _skeleton(canvas, found, scale, line)
    return layer


def areas_of(findings: Findings, model: Json) -> Iterator[Area]:
    """The classes in each class mask, the largest first."""
    head, labels, first = model.get("head") or {}, model.get("labels") or (), 0
    for name, mask in findings.classes.items():
        counts = np.bincount(mask[mask >= 0].ravel())
        classes = head["forms"][head["outputs"].index(name)]["classes"] or len(labels) or len(counts)
        own = model if len(labels) == classes else {}
        for category in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            label = label_of(own, category)
            is_clear = category == 0 and (classes <= 2 or label.lower() in _BACKGROUNDS)
            colour = None if is_clear else colour_of(first + category - 1)
            yield Area(name, category, label, float(counts[category] / mask.size), colour)
        first += classes - 1


def legend(findings: Findings, model: Json) -> list[tuple[str, Colour]]:
    lines: list[tuple[str, Colour]] = [
        (f"{label_of(model, category)} {score:.2f}", (225, 225, 225) if rank else colour_of(0))
        for rank, (category, score) in enumerate(findings.top)
    ]
    for area in areas_of(findings, model):
        if area.colour:
            lines.append((f"{area.output}: " * (len(findings.classes) > 1) + area.label, area.colour))
    return lines[:_LEGEND_LINES]


def _line(size: Sequence[int]) -> int:
    return max(2, round(min(size) / 200))


@functools.lru_cache(maxsize=4)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _tint(layer: Image.Image, values: NDArray[np.int16], colours: dict[int, Colour]) -> None:
    """Edges are solid, so that two masks of one colour stay apart."""
    palette = np.zeros((max([int(values.max()), *colours]) + 2, 4), np.uint8)  # the last row serves NOTHING
    for number, colour in colours.items():
        palette[number] = (*colour, _TINT)
    values = np.asarray(Image.fromarray(values.astype(np.int32)).resize(layer.size, Image.Resampling.NEAREST))
    pixels, around = palette[values.clip(-1)], np.pad(values, 1, mode="edge")
    is_edge = (around[:-2, 1:-1] != around[2:, 1:-1]) | (around[1:-1, :-2] != around[1:-1, 2:])
    pixels[is_edge & (pixels[..., 3] > 0), 3] = 255
    layer.alpha_composite(Image.fromarray(pixels))


def _skeleton(canvas: ImageDraw.ImageDraw, found: Found, scale: float, line: int) -> None:
    """Points of a kind whose joints are not known are drawn alone."""
    points = {n: (x * scale, y * scale) for n, (x, y, seen) in enumerate(found.keypoints or ()) if seen >= _SEEN}
    for number, run in enumerate(_SKELETONS.get(len(found.keypoints or ()), ())):
        for a, b in itertools.pairwise(run):
            if a in points and b in points:
                canvas.line([points[a], points[b]], colour_of(min(number, 3) + 1), line)
    radius = 1.5 * line
    for x, y in points.values():
        canvas.ellipse((x - radius, y - radius, x + radius, y + radius), "white", "black")
