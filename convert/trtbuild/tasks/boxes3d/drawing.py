"""A cloud and its boxes from above, with x upwards and y to the left, as a driver has them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw
from pydantic import BaseModel, FiniteFloat

from ...board.base.json_types import Json
from ...board.clouds.pillars import Voxelizer
from ...board.clouds.tensors import POINT_COUNT, POINTS
from ...board.tasks.boxes3d.geometry import ground_corners
from ...board.tasks.boxes3d.outputs import Box3d, Scene
from ...pictures.drawing import Marker, Overlay, colour_of

_LONGER_SIDE = 1000
_BACKGROUND = (16, 18, 24)
_RING = (52, 56, 68)
_RING_METRES = 10
_CAPTIONED = 40  # boxes; more captions would hide them
_ARROW_SECONDS = 0.5


class _Record(BaseModel):
    count: int
    best: list[tuple[int, FiniteFloat, list[FiniteFloat], list[FiniteFloat], FiniteFloat, list[FiniteFloat] | None]]


def from_record(record: Json) -> Scene:
    kept = _Record.model_validate(record)
    if any((len(row[2]), len(row[3]), len(row[5] or (0, 0))) != (3, 3, 2) for row in kept.best):
        raise ValueError("a box has the wrong number of values")
    return Scene([Box3d(*row) for row in kept.best], kept.count)


class ViewFromAbove:
    def __init__(self, lidar: Mapping[str, Any]) -> None:
        self._lidar = lidar
        self._low, self._high = np.reshape(lidar["range"], (2, 3))
        extents = self._high - self._low
        self._scale = _LONGER_SIDE / extents[:2].max()
        self._size = (max(round(extents[1] * self._scale), 1), max(round(extents[0] * self._scale), 1))

    def canvas(self, inputs: Mapping[str, Any]) -> Image.Image:
        """The higher a point, the brighter. Rings lie 10 metres apart around the sensor."""
        picture = Image.new("RGB", self._size, _BACKGROUND)
        x, y = self._pixels([0, 0])
        furthest = math.hypot(*np.maximum(np.abs(self._low), np.abs(self._high))[:2])
        for metres in np.arange(_RING_METRES, furthest, _RING_METRES)[:50]:
            ImageDraw.Draw(picture).circle((x, y), metres * self._scale, outline=_RING)
        cloud = inputs[POINTS][0, : max(int(inputs[POINT_COUNT][0, 0]), 0)]
        cloud = cloud[Voxelizer.of(self._lidar).usable(cloud)]
        columns, rows = np.minimum(self._pixels(cloud[:, :2]).astype(int), np.array(self._size) - 1).T
        brightness = np.zeros(self._size[::-1])
        heights = (cloud[:, 2] - self._low[2]) / (self._high[2] - self._low[2])
        np.maximum.at(brightness, (rows, columns), np.minimum(90 + 220 * heights, 255))
        return Image.fromarray(np.maximum(np.asarray(picture), brightness[..., None].astype(np.uint8)))

    def overlay(self, scene: Scene, label: Callable[[int], str]) -> Overlay:
        def paint(layer: Image.Image, scale: float) -> None:
            pen = ImageDraw.Draw(layer)
            for box in reversed(scene.boxes):
                for line in _lines(box):
                    pen.line((self._pixels(line) * scale).ravel().tolist(), colour_of(box.category), 2)

        legend = [(label(each), colour_of(each)) for each in sorted({box.category for box in scene.boxes})]
        return Overlay([self._marker(box) for box in scene.boxes[:_CAPTIONED]], scene.total, legend, paint)

    def _marker(self, box: Box3d) -> Marker:
        corners = self._pixels(ground_corners(box.numbers))
        left, top = corners.min(axis=0).tolist()
        right, bottom = corners.max(axis=0).tolist()
        return Marker(f"{box.score:.2f}", colour_of(box.category), (left, top, right, bottom), (right, top))

    def _pixels(self, places: ArrayLike) -> NDArray[np.float64]:
        return np.asarray((self._high[:2] - np.asarray(places))[..., ::-1] * self._scale)


def _lines(box: Box3d) -> list[ArrayLike]:
    """Its outline, a line from its centre to its front, and one to where it will be in half a second."""
    corners = ground_corners(box.numbers)
    centre = np.array(box.centre[:2])
    lines: list[ArrayLike] = [corners[[0, 1, 2, 3, 0]], [centre, corners[1:3].mean(axis=0)]]
    if box.velocity:
        lines.append([centre, centre + np.clip(box.velocity, -100, 100) * _ARROW_SECONDS])
    return lines
