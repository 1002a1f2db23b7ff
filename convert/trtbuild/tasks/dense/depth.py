"""Depth from one picture: in metres, or relative."""

import re

from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import DEPTH, INVERSE_DEPTH, RELATIVE_DEPTH
from ..raw import RawModel
from .fitting import find_map, fitted, likely_maps, picture_slots, stated_unit

CHANNELS = (1,)
UNITS = {
    "metres": "a metric depth",
    "relative": "a depth of unknown scale",
    "inverse": "a relative inverse depth, which is larger for what is nearer, as in Depth Anything and MiDaS",
}
_KINDS = {"metres": DEPTH, "relative": RELATIVE_DEPTH, "inverse": INVERSE_DEPTH}


def fit(raw: RawModel) -> Json | None:
    found = find_map(raw, CHANNELS)
    return found and fitted(raw, found, _KINDS[stated_unit(raw, "depth", UNITS)], [1.0])


def resembles(raw: RawModel) -> bool:
    """By its name, or because it is the only output and has values that no mask's scores have."""
    names = [each.output.name for each in likely_maps(raw, CHANNELS)]
    if not names or len(picture_slots(raw)) != 1:
        return False
    if any(re.search("depth|disp", name.lower()) for name in names):
        return True
    values = raw.values(names[0]) if len(raw.outputs) == 1 else None
    return values is not None and bool(values.min() >= 0 and values.max() > 1)


def pictures(_head: Json) -> Json:
    return {}
