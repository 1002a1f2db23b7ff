"""Turns a sensor's Bayer mosaic into RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALLEST_SIDE = 3


def demosaic(mosaic: NDArray[Any], tile: str) -> NDArray[Any]:
    """Bilinear, with OpenCV's rounding and edges. `tile` has the colours of the first two rows of two, as in rggb."""
    if min(mosaic.shape) < _SMALLEST_SIDE:
        return np.dstack([mosaic] * 3)
    channels = []
    for colour in "rgb":
        known = np.zeros(mosaic.shape, np.uint32)
        for place in (place for place, own in enumerate(tile) if own == colour):
            row, column = divmod(place, 2)
            known[row::2, column::2] = mosaic[row::2, column::2]
        if colour == "g":
            total = 4 * known[1:-1, 1:-1] + known[:-2, 1:-1] + known[2:, 1:-1] + known[1:-1, :-2] + known[1:-1, 2:]
        else:
            down = known[:-2] + 2 * known[1:-1] + known[2:]
            total = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
        channels.append(np.pad(((total + 2) // 4).astype(mosaic.dtype), 1, "edge"))
    return np.dstack(channels)
