"""One vector for each sample."""

import math
import re

import numpy as np

from ...board.base.json_types import Json
from ..raw import IMAGENET_PIXELS, RawModel, described

_FEWEST = 32  # values, for `init` to take a row for an embedding
_FACES = ([112, 112], [160, 160])  # the inputs of ArcFace and FaceNet


def fit(raw: RawModel) -> Json | None:
    flat = raw.vectors()
    vector = raw.only([x for x in flat if _is_named(x.name) and "output" not in raw.options] or flat)
    return described([vector], None) if vector else None


def resembles(raw: RawModel) -> bool:
    """A classifier has the same shape, so the name or the length has to say so."""
    if len(raw.outputs) > 1 or raw.labels or not (head := fit(raw)) or max(head["shapes"][0]) < _FEWEST:
        return False
    (name,) = head["outputs"]
    if raw.last_operators(name) & {"Softmax", "LogSoftmax"}:
        return False
    values = raw.values(name)
    return _is_named(name) or (values is not None and math.isclose(np.linalg.norm(values), 1, abs_tol=1e-3))


def _is_named(name: str) -> bool:
    return bool(re.search(r"emb|feat|descriptor|re_?id", name.lower()))


def pictures(head: Json) -> Json:
    return {"mean": [0.5], "std": [0.5]} if head["input"] in _FACES else dict(IMAGENET_PIXELS)
