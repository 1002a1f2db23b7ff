"""A score for each class. There is nothing to decode."""

import math
import re

from ...board.base.json_types import Json
from ..raw import RawModel, described

_IMAGENET = (1000, 1001)  # classes, without and with a background


def fit(raw: RawModel) -> Json | None:
    """Of several such outputs, the scores are the one that the labels fit, or else `logits`."""
    flat = raw.vectors()
    if "output" not in raw.options:
        flat = [x for x in flat if max(x.shape) == raw.classes] or flat
        flat = [x for x in flat if x.name == "logits"] or flat
    scores = raw.only(flat)
    return described([scores], max(scores.shape)) if scores else None


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and not raw.other_inputs


def doubt(raw: RawModel, head: Json) -> str | None:
    """An embedding has a classifier's shape, and so has a row of measurements."""
    (name,) = head["outputs"]
    if raw.size and head["classes"] % math.prod(raw.size) == 0:
        return f"'{name}' may hold a score for each class, or a value for each pixel"
    operators = raw.last_operators(name)
    is_named = re.search(r"logit|prob|class|score|softmax|label", name.lower())
    if raw.labels or is_named or operators & {"Softmax", "LogSoftmax"} or head["classes"] in _IMAGENET:
        return None
    return f"'{name}' may hold a score for each class, or an embedding; no softmax, name or label says which"


def pictures(_head: Json) -> Json:
    return {}
