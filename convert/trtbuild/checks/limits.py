"""Finds the limits that a sample reaches, by the recipe's name for each."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..board.base.nms_limits import limits_in
from ..board.tasks.registry import open_task
from .samples import Feed


def reached(answer: Feed, model: Mapping[str, Any]) -> list[str]:
    task = open_task(model)
    of_passes = (name for name in answer if re.fullmatch(r"limits_hit(_\d+)?", name) and name not in task.final_outputs)
    flags = [int(value) for name in of_passes if answer[name].dtype.kind == "i" for value in answer[name].ravel()]
    of_nms = [f"`{name}` of `fixed_nms`" for name in limits_in(int(np.bitwise_or.reduce([0, *flags])))]
    return [f"`{key}`" for key in task.limits_reached(answer)] + of_nms
