"""The outputs that every detector built with `detect` has."""

from typing import Any, List, Mapping, NamedTuple, Optional, Tuple

OUTPUTS = ("num_detections", "boxes", "scores", "classes")
ALL_OUTPUTS = (*OUTPUTS, "limits_hit")
EXTRA_OUTPUTS = ("masks", "mask_prototypes", "keypoints", "rotated_boxes")  # each of one task
FINAL_OUTPUTS = (*ALL_OUTPUTS, *EXTRA_OUTPUTS)

RAW_SUFFIX = "/raw"  # ends the name of a tensor that has given its own to a final result

# Bits of the output `limits_hit`
CANDIDATES_HIT = 1
ROUNDS_HIT = 2
_LIMITS = {CANDIDATES_HIT: "candidates", ROUNDS_HIT: "rounds"}


class Detection(NamedTuple):
    category: int
    score: float
    box: Tuple[float, ...]  # x1, y1, x2, y2


def task_of(model: Mapping[str, Any]) -> Optional[str]:
    """`model` is the manifest's. One from before there were heads may have `detect` alone."""
    return str(model["head"]["task"]) if model.get("head") else "detect" if model.get("detect") else None


def detections(outputs: Mapping[str, Any], row: int = 0) -> List[Detection]:
    count = int(outputs["num_detections"][row][0])
    columns = (outputs[name][row][:count] for name in ("classes", "scores", "boxes"))
    return [Detection(int(category), float(score), tuple(map(float, box))) for category, score, box in zip(*columns)]


def limits_hit(outputs: Mapping[str, Any], row: int = 0) -> List[str]:
    """The `detect` settings whose bound this sample reached."""
    bits = int(outputs["limits_hit"][row][0])
    return [name for bit, name in _LIMITS.items() if bits & bit]


def iou(first: Tuple[float, ...], second: Tuple[float, ...]) -> float:
    width = max(0.0, min(first[2], second[2]) - max(first[0], second[0]))
    height = max(0.0, min(first[3], second[3]) - max(first[1], second[1]))
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second)) - width * height
    return width * height / union if union > 0 else float(first == second)
