"""Chooses frames that differ from each other, so that minutes at a red light count as one scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from .recording import Thumbnail

SIDE_READ = 128  # a picture is read at no less, and averaged from there, which takes out a sensor's noise

_SIDE = 16
_BLACK = 16  # is added before the logarithm, which would magnify the noise in black
_REACH = 48  # metres around the vehicle
_SAME = 0.02  # of the largest distance from the first frame
_FEWEST = 8
_WHOLE_DRIVE = 1e-3  # as a distance: so small that time only decides between frames that are alike


def picture_thumbnail(pixels: NDArray[Any]) -> Thumbnail:
    """Of grey or RGB. It holds logarithms, so that scenes at night differ as much as those by day."""
    step = min(pixels.shape[:2]) // SIDE_READ | 1  # an odd step meets every colour of a Bayer pattern
    channels = np.moveaxis(np.atleast_3d(pixels[::step, ::step]), -1, 0).astype(np.float32)
    small = [Image.fromarray(channel).resize((_SIDE, _SIDE), Image.Resampling.BOX) for channel in channels]
    colours = np.broadcast_to(np.array(small), (3, _SIDE, _SIDE))
    return np.asarray(np.log(colours + _BLACK), np.float32).ravel()


def cloud_thumbnail(x: ArrayLike, y: ArrayLike) -> Thumbnail:
    """How dense the points are, seen from above."""
    counts, _, _ = np.histogram2d(np.asarray(x, float), np.asarray(y, float), _SIDE, [(-_REACH, _REACH)] * 2)
    return np.log(counts + _BLACK, dtype=np.float32).ravel()


def most_varied(thumbnails: Mapping[int, Thumbnail], most: int) -> list[int]:
    """Frame numbers, in order. Each next choice is the frame that is farthest from all chosen so far.

    It stops short of `most` when only repeats are left.
    """
    numbers = list(thumbnails)
    if len(numbers) <= most:
        return numbers
    points = np.stack(list(thumbnails.values()))
    times = np.linspace(0, _WHOLE_DRIVE, len(points))

    def distances(place: int) -> NDArray[Any]:
        return np.asarray(np.sqrt(np.square(points - points[place]).mean(1)) + np.abs(times - times[place]))

    chosen = [0]
    nearest = distances(0)
    repeat = _SAME * nearest.max()
    while len(chosen) < most and (len(chosen) < _FEWEST or nearest.max() > repeat):
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, distances(chosen[-1]))
    return [numbers[place] for place in sorted(chosen)]
