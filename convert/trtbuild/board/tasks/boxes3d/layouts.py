"""How the two kinds of head code their boxes. Needs NumPy.

A proposal is one anchor of one cell, or one cell of one of CenterPoint's task heads. `maths` is as in `geometry`, and a
proposal's number is a float.
"""

import math
from typing import Any, List, Mapping, NamedTuple, Optional, Sequence, Tuple

import numpy as np

ANCHORS = "anchors"
CENTRES = "centres"

NEVER = -1e4  # a logit, for a class that a task head does not have
_LEAST_SHARE = 1e-7
_LARGEST_LOG = 10  # keeps a size finite


class Decoded(NamedTuple):
    box: List[Any]  # the seven numbers
    velocity: List[Any]  # two, or none
    task_head: Optional[Any]  # None where there is only one


def proposals(outputs: Sequence[Any], head: Mapping[str, Any]) -> Tuple[Any, Any]:
    """The logits (proposals, classes) and the codes (proposals, numbers) in one sample's outputs."""
    if head["layout"] == ANCHORS:
        maps = [each if head["channels_last"] else each.transpose(1, 2, 0) for each in outputs]
        logits, *codes = (each.reshape(proposal_count(head), -1) for each in maps)
        return as_logits(np, logits, head), np.concatenate(codes, axis=1)
    tables = [each.reshape(len(each), -1).T for each in outputs]
    groups = by_task_head(tables, head)
    most = max(head["head_classes"])
    logits = [np.pad(x, [(0, 0), (0, most - x.shape[1])], "constant", constant_values=NEVER) for x, *_ in groups]
    return as_logits(np, np.concatenate(logits), head), np.concatenate(
        [np.concatenate(codes, axis=1) for _, *codes in groups]
    )


def as_logits(maths: Any, scores: Any, head: Mapping[str, Any]) -> Any:
    """Some exports end in the sigmoid."""
    if not head["has_sigmoid"]:
        return scores
    return maths.log(maths.maximum(scores, _LEAST_SHARE) / maths.maximum(scores * -1 + 1, _LEAST_SHARE))


def proposal_count(head: Mapping[str, Any]) -> int:
    columns, rows = head["grid"]
    if head["layout"] == ANCHORS:
        return int(columns * rows * len(head["anchor_boxes"]) * len(head["anchor_yaws"]))
    return int(columns * rows * len(head["head_classes"]))


def by_task_head(outputs: Sequence[Any], head: Mapping[str, Any]) -> List[Sequence[Any]]:
    """Each one's heatmap, offset, height, size, rotation and any velocity."""
    size = len(outputs) // len(head["head_classes"])
    return [outputs[start : start + size] for start in range(0, len(outputs), size)]


def decode_boxes(maths: Any, number: Any, codes: Sequence[Any], model: Mapping[str, Any]) -> Decoded:
    """`codes` has an array for each of a proposal's numbers."""
    head = model["head"]
    return (_from_anchors if head["layout"] == ANCHORS else _from_centres)(maths, number, codes, head, model["lidar"])


def class_of(maths: Any, best: Any, task_head: Optional[Any], head: Mapping[str, Any]) -> Any:
    """From the best class's place among a proposal's logits."""
    if task_head is None:
        return best
    return best + look_up(maths, np.cumsum([0, *head["head_classes"][:-1]]).tolist(), task_head)


def look_up(maths: Any, values: Sequence[float], place: Any) -> Any:
    """In arithmetic, which TensorRT fuses with what is around it."""
    found = place * 0 + values[0]
    for index in range(1, len(values)):
        if values[index] != values[index - 1]:
            has_reached = maths.minimum(maths.maximum(place - (index - 1), 0), 1)
            found = found + has_reached * (values[index] - values[index - 1])
    return found


def _from_anchors(
    maths: Any, number: Any, codes: Sequence[Any], head: Mapping[str, Any], lidar: Mapping[str, Any]
) -> Decoded:
    columns, rows = head["grid"]
    rest, turn = _divide(maths, number, len(head["anchor_yaws"]))
    cell, shape = _divide(maths, rest, len(head["anchor_boxes"]))
    row, column = _divide(maths, cell, columns)
    length, width, height, bottom = (look_up(maths, values, shape) for values in zip(*head["anchor_boxes"]))
    diagonal = maths.sqrt(length * length + width * width)
    low_x, low_y, _, high_x, high_y, _ = lidar["range"]
    x = column * ((high_x - low_x) / max(columns - 1, 1)) + low_x + codes[0] * diagonal
    y = row * ((high_y - low_y) / max(rows - 1, 1)) + low_y + codes[1] * diagonal
    z = bottom + height * (codes[2] + 0.5)
    sizes = [size * _exp(maths, code) for size, code in zip((length, width, height), codes[3:6])]
    yaw = look_up(maths, head["anchor_yaws"], turn) + codes[6]
    if len(codes) > 7:
        half_turns = maths.floor((yaw - head["direction_offset"]) / math.pi)
        yaw = yaw + (_is_positive(maths, codes[7] - codes[8]) * -1 + 1 - half_turns) * math.pi
    return Decoded([x, y, z, *sizes, yaw], [], None)


def _from_centres(
    maths: Any, number: Any, codes: Sequence[Any], head: Mapping[str, Any], lidar: Mapping[str, Any]
) -> Decoded:
    columns, rows = head["grid"]
    task_head, cell = _divide(maths, number, columns * rows)
    row, column = _divide(maths, cell, columns)
    low_x, low_y, _, high_x, high_y, _ = lidar["range"]
    x = (column + codes[0]) * ((high_x - low_x) / columns) + low_x
    y = (row + codes[1]) * ((high_y - low_y) / rows) + low_y
    sizes = [_exp(maths, codes[3 + head["sizes"].index(letter)]) for letter in "lwh"]
    sin, cos = codes[6:8]
    if head["yaw_from"] == "y":  # the angle is then minus the yaw, less a right angle
        sin, cos = cos * -1, sin * -1
    is_backwards = _is_positive(maths, cos * -1)
    half_turn = (_is_positive(maths, sin * -1) * -2 + 1) * math.pi
    yaw = maths.arctan(sin / (cos + 1e-30)) + is_backwards * half_turn
    return Decoded([x, y, codes[2], *sizes, yaw], list(codes[8:]), task_head if len(head["head_classes"]) > 1 else None)


def _divide(maths: Any, number: Any, divisor: int) -> Tuple[Any, Any]:
    quotient = maths.floor((number + 0.5) / divisor)
    return quotient, number - quotient * divisor


def _exp(maths: Any, code: Any) -> Any:
    return maths.exp(maths.minimum(code, _LARGEST_LOG))


def _is_positive(maths: Any, x: Any) -> Any:
    return maths.ceil(maths.minimum(maths.maximum(x, 0), 1))
