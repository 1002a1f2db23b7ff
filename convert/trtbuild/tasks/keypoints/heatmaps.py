"""A map for each point, whose peak is where the point lies: SimpleBaseline, HRNet and ViTPose."""

import re

from ...board.base.json_types import Json
from ..raw import Output, RawModel
from .points import PICTURES, head_of

_PEOPLE = (17, 26, 133)  # the points of COCO, Halpe and COCO-WholeBody
_USUAL_STRIDE = 4


def fit(raw: RawModel) -> Json | None:
    maps = raw.only([output for output in raw.floats(3) if _covers_input(raw, output)])
    if not maps:
        return None
    points, height, width = _sizes(raw, maps)
    return {**head_of(raw, [maps], points, (width, height)), "channels_last": raw.has_channels_last(maps.shape)}


def _sizes(raw: RawModel, output: Output) -> tuple[int, ...]:
    return (output.shape[2], *output.shape[:2]) if raw.has_channels_last(output.shape) else output.shape


def _covers_input(raw: RawModel, output: Output) -> bool:
    _, rows, columns = _sizes(raw, output)
    width, height = raw.size or (0, 0)
    return min(rows, columns) > 1 and columns <= width and abs(columns * height - rows * width) <= max(width, height)


def resembles(raw: RawModel) -> bool:
    """Class scores have the same shape, so the name has to say so, or a person's points in an upright crop."""
    if len(raw.outputs) > 1 or raw.other_inputs or not (raw.size and (head := fit(raw))):
        return False
    width, height = raw.size
    is_person = head["classes"] in _PEOPLE and height > width == _USUAL_STRIDE * head["cells"][0]
    return is_person or bool(re.search(r"heat|keypoint|joint|pose", head["outputs"][0].lower()))


def pictures(_head: Json) -> Json:
    return dict(PICTURES)
