"""A score for each class. There is nothing to decode."""

import math

from ...board.base.json_types import Json
from ..raw import RawModel, described


def fit(raw: RawModel) -> Json | None:
    """Of several such outputs, the scores are the one that the labels fit, or else the first."""
    flat = [x for x in raw.outputs if x.is_float and x.shape and math.prod(x.shape) == max(x.shape) > 1]
    scores = [x for x in flat if max(x.shape) == raw.classes] or [x for x in flat if x.name == "logits"] or flat
    return described(scores[:1], max(scores[0].shape)) if scores else None


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and not raw.other_inputs


def pictures(_head: Json) -> Json:
    return {}
