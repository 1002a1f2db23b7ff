"""An embedding as a strip of colours along the picture's foot, so that like ones look alike."""

import numpy as np
from PIL import Image

from ...board.tasks.embedding.task import Embedding
from ...pictures.drawing import Overlay, colour_of

_STRIP = 1 / 8  # of the picture's height


def overlay(found: Embedding) -> Overlay:
    # Red is above 0 and blue below. A value of twice the root mean square has the full colour.
    values = np.nan_to_num(found.vector * np.sqrt(len(found.vector)) / 2).clip(-1, 1)
    colours = 255 * (1 - np.stack([(-values).clip(0), np.abs(values), values.clip(0)], 1))

    def paint(layer: Image.Image, _scale: float) -> None:
        height = max(round(layer.height * _STRIP), 1)
        strip = Image.fromarray(colours.astype(np.uint8)[None])
        layer.paste(strip.resize((layer.width, height), Image.Resampling.NEAREST), (0, layer.height - height))

    return Overlay(legend=[(f"an embedding of {len(values)} values", colour_of(0))], paint=paint, is_crop=True)
