"""Draws detections on a picture."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

_GOLDEN = 0.618  # hues that are this far apart never bunch up


def draw(picture: Image.Image, found: Sequence[Mapping[str, Any]]) -> Image.Image:
    picture = picture.copy()
    canvas = ImageDraw.Draw(picture)
    line = max(2, round(min(picture.size) / 200))
    font = ImageFont.load_default(6 * line)
    for detection in reversed(found):  # the best ends up on top
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(detection["class"] * _GOLDEN % 1, 0.7, 1))
        left, top = detection["box"][:2]
        canvas.rectangle(detection["box"], outline=colour, width=line)
        text = f"{detection['label']} {detection['score']:.2f}"
        width, height = canvas.textlength(text, font) + 2 * line, 8 * line
        left, top = max(0, min(left, picture.width - width)), max(0, top - height)
        canvas.rectangle((left, top, left + width, top + height), fill=colour)
        canvas.text((left + line, top), text, fill="black", font=font)
    return picture
