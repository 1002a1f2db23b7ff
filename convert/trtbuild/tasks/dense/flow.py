"""Optical flow: where each pixel of one frame is in the next."""

from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import FLOW
from ..raw import RawModel
from .fitting import find_map, fitted, likely_maps, picture_slots, shift_factors

CHANNELS = (2,)


def fit(raw: RawModel) -> Json | None:
    found = find_map(raw, CHANNELS)
    return found and fitted(raw, found, FLOW, shift_factors(raw, "flow", found))


def resembles(raw: RawModel) -> bool:
    return bool(likely_maps(raw, CHANNELS)) and len(picture_slots(raw)) == 2


def pictures(_head: Json) -> Json:
    return {"consecutive": True}
