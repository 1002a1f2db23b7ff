"""Finds the limits of NMS that a sample reaches, by the recipe's name for each."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..board.results.detections import limits_hit
from .samples import Feed


def reached(answer: Feed, model: Mapping[str, Any]) -> list[str]:
    flags = [y for name, y in answer.items() if re.fullmatch(r"limits_hit(_\d+)?", name) and y.dtype.kind == "i"]
    bits = np.bitwise_or.reduce([0, *(int(value) for y in flags for value in y.ravel())])
    names = limits_hit({"limits_hit": [[bits]]})
    if model.get("detect") and answer["num_detections"].max() == model["detect"]["max_detections"] > 1:
        names.append("max_detections")
    return [f"`detect.{name}`" if model.get("detect") else f"`{name}` of `fixed_nms`" for name in names]
