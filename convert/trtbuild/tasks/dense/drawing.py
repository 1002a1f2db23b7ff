"""A map in colours over its picture: from blue for far to red for near, or a hue for each direction of motion."""

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import DEPTH, FLOW, RELATIVE_DEPTH, lengths
from ...board.tasks.dense.task import UNKNOWN_LEVEL, DenseMap
from ...graph.constants import Array
from ...pictures.drawing import Colour, Overlay
from ..records import PackedMap

_FAR_TO_NEAR = np.array([(90, 110, 240), (40, 200, 230), (110, 245, 90), (250, 200, 50), (240, 70, 40)])
_DIRECTIONS = {"right": (1, 0), "down": (0, 1), "left": (-1, 0), "up": (0, -1)}
_OPACITY = 205  # of 255
_LEAST_MOTION = 1.0  # in pixels, for a full colour; the noise of a still scene stays pale


class _Record(BaseModel):
    channels: list[PackedMap] = Field(min_length=1, max_length=2)
    step: float
    low: float
    median: float
    high: float


def from_record(kind: str, record: Json) -> DenseMap:
    kept = _Record.model_validate(record)
    if len(kept.channels) != (2 if kind == FLOW else 1):
        raise ValueError(f"the record holds no {kind}")
    levels = np.dstack([channel.values() for channel in kept.channels])
    values = np.where(levels == UNKNOWN_LEVEL, np.nan, levels * kept.step)
    return DenseMap(kind, values if kind == FLOW else values[..., 0], kept.low, kept.median, kept.high)


def overlay(found: DenseMap) -> Overlay:
    def paint(layer: Image.Image, _scale: float) -> None:
        is_known = np.isfinite(np.atleast_3d(found.values)).all(2)
        colours = _colours(np.nan_to_num(found.values, posinf=0, neginf=0), found)
        pixels = np.dstack([colours, is_known * _OPACITY]).astype(np.uint8)
        layer.alpha_composite(Image.fromarray(pixels).resize(layer.size, Image.Resampling.BILINEAR))

    return Overlay(legend=_legend(found), paint=paint)


def _legend(found: DenseMap) -> list[tuple[str, Colour]]:
    if found.kind == FLOW:
        length = max(found.high, _LEAST_MOTION)
        texts = [f"{amount(length, found.unit)} {name}" for name in _DIRECTIONS]
        values = length * np.array(list(_DIRECTIONS.values()))
    else:
        values = np.array([found.low, found.median, found.high])
        texts = [f"{found.kind.replace('_', ' ')} {amount(value, found.unit)}" for value in values]
    return list(zip(texts, map(tuple, _colours(values[None], found)[0].astype(int).tolist()), strict=True))


def amount(value: float, unit: str) -> str:
    return f"{float(f'{value:.3g}'):g} {unit}".strip()


def _colours(values: Array, found: DenseMap) -> Array:
    if found.kind == FLOW:
        hue = np.arctan2(values[..., 1], values[..., 0]) / (2 * np.pi) % 1
        strength = np.minimum(lengths(values) / max(found.high, _LEAST_MOTION), 1)
        planes = [Image.fromarray((255 * plane).astype(np.uint8)) for plane in (hue, 0.85 * strength, 1 + 0 * hue)]
        return np.asarray(Image.merge("HSV", planes).convert("RGB"))
    nearness = (values - found.low) / max(found.high - found.low, 1e-12)
    if found.kind in (DEPTH, RELATIVE_DEPTH):
        nearness = 1 - np.sqrt(nearness.clip(0))  # so that a far wall does not leave all that is near one colour
    stops = np.linspace(0, 1, len(_FAR_TO_NEAR))
    return np.dstack([np.interp(nearness, stops, channel) for channel in _FAR_TO_NEAR.T])
