"""`head: {name: boxes, ...}`: the layout that the recipe states."""

from ....board.base.json_types import Json
from ...raw import RawModel
from ..layout_keys import StatedLayout
from ..stated import fit_stated


def fit(raw: RawModel) -> Json | None:
    if "boxes" not in raw.options:
        return None
    keys = {key: value for key, value in raw.options.items() if key in StatedLayout.model_fields}
    if "points" not in keys:
        keys.pop("keypoints", None)  # the source may state them
    return fit_stated(raw, StatedLayout.model_validate(keys))


def resembles(_raw: RawModel) -> bool:
    return False


def pictures(_head: Json) -> Json:
    return {}
