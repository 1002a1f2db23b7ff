"""The disparity of the left picture of a rectified pair."""

from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import DISPARITY
from ...pictures.names import words_of
from ..raw import RawModel
from .fitting import find_map, fitted, likely_maps, picture_slots, shift_factors

CHANNELS = (1, 2)  # CREStereo gives a flow, whose first channel is the disparity


def fit(raw: RawModel) -> Json | None:
    found = find_map(raw, CHANNELS)
    if not found:
        return None
    return fitted(raw, found, DISPARITY, shift_factors(raw, "stereo", found)[:1], right_first=is_right_first(raw))


def is_right_first(raw: RawModel) -> bool:
    return "right" in words_of(raw.picture or "")


def resembles(raw: RawModel) -> bool:
    if not likely_maps(raw, CHANNELS):
        return False
    slots = picture_slots(raw)
    return len(slots) == 2 and bool(likely_maps(raw, (1,)) or any("left" in words_of(name) for name in slots))


def pictures(_head: Json) -> Json:
    return {}
