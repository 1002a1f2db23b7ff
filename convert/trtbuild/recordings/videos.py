"""A video, or one for each camera of a rig, as a recording."""

from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..pictures import video
from .recording import Frame, Recording, Sensors, Thumbnail, Warn, identity_of
from .variety import picture_thumbnail


class VideoRecording(Recording):
    def __init__(self, files: Sequence[Path], sensors: Sensors, warn: Warn) -> None:
        self._files = files
        self._bits = sensors.bits
        self._warn = warn
        self.identity = (identity_of(files), sensors.bits)

    def rate(self) -> Fraction:
        return video.rate(self._files[0])

    def frames(self, only: Collection[int] | None = None) -> Iterator[Frame]:
        for number, pictures in video.read_together(self._files, self._bits, self._warn, only=only):
            yield Frame(number, f"{self._files[0].name}[{number}]", pictures)

    def thumbnails(self, most: int) -> Iterator[tuple[int, Thumbnail]]:
        for number, pictures in video.read_together(self._files, self._bits, self._warn, most):
            yield number, picture_thumbnail(np.asarray(pictures[0]))
