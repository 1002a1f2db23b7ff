"""Class masks on a picture."""

from collections.abc import Sequence

from PIL import Image
from pydantic import BaseModel

from ...board.base.json_types import Json
from ...board.tasks.semantic.task import Area, ClassMasks
from ...pictures.drawing import Colour, Overlay, colour_of, tint
from ..records import PackedMap

_BACKGROUNDS = ("background", "__background__", "_background_", "bg", "void", "unlabeled", "unlabelled", "class 0")


class _Record(BaseModel):
    classes: dict[str, PackedMap] = {}


def from_record(record: Json) -> ClassMasks:
    return {name: mask.values() for name, mask in _Record.model_validate(record).classes.items()}


def overlay(masks: ClassMasks, areas: Sequence[Area]) -> Overlay:
    colours = _colours(areas)

    def paint(layer: Image.Image, _scale: float) -> None:
        for name, mask in masks.items():
            tint(layer, mask, {area.category: colour for area, colour in colours.items() if area.output == name})

    legend = [(f"{area.output}: " * (len(masks) > 1) + area.label, colour) for area, colour in colours.items()]
    return Overlay(legend=legend, paint=paint)


def _colours(areas: Sequence[Area]) -> dict[Area, Colour]:
    """No two outputs share a colour. The background has none."""
    first: dict[str, int] = {}
    taken = 0
    for area in areas:
        if area.output not in first:
            first[area.output] = taken
            taken += area.classes - 1
    return {area: colour_of(first[area.output] + area.category - 1) for area in areas if not _is_background(area)}


def _is_background(area: Area) -> bool:
    return area.category == 0 and (area.classes <= 2 or area.label.lower() in _BACKGROUNDS)
