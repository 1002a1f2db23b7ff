"""Cuts a labelled box out of its picture, as MMPose does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...board.base.json_types import Json
from ...metrics.measure import Array


class Crop(NamedTuple):
    """The picture's pixels = the results' * scale + corner. Each is (x, y)."""

    size: tuple[int, int]
    scale: Array
    corner: Array

    def of(self, picture: Image.Image) -> Image.Image:
        # Pillow counts from a pixel's corner, and MMPose from its centre.
        left, top = self.corner + (1 - self.scale) / 2
        matrix = (self.scale[0], 0, left, 0, self.scale[1], top)
        return picture.transform(self.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


def crop_around(box: Sequence[float], head: Json) -> Crop:
    """The box is enlarged, and widened to the input's proportions. Behind a camera, the crop is a whole frame."""
    canvas = np.array(head["input"])
    sides = np.array(box[2:])
    zoom = head["padding"] * (sides / canvas).max()
    corner = box[:2] + sides / 2 - zoom * canvas / 2
    placement = head["placement"]
    width, height = placement["size"]
    return Crop((width, height), zoom * np.array(placement["scale"]), corner + zoom * np.array(placement["offset"]))
