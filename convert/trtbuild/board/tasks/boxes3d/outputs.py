"""The outputs of a detector of boxes in space, as typed results."""

from typing import Any, List, Mapping, NamedTuple, Optional, Sequence

from ...base.nms_limits import limits_in
from ...clouds.pillars import CloudCounts
from ...clouds.tensors import CLOUD_COUNTS

COUNT = "num_detections"
BOXES = "boxes_3d"
VELOCITIES = "velocities"
LIMITS = "limits_hit"
FINAL_OUTPUTS = (COUNT, BOXES, "scores", "classes", VELOCITIES, LIMITS)

# Bits of `LIMITS`, after those of NMS
PILLARS_HIT = 4
MAX_POINTS_HIT = 8


class Box3d(NamedTuple):
    """In the cloud's own frame, in metres."""

    category: int
    score: float
    centre: Sequence[float]  # x, y, z
    size: Sequence[float]  # length, width, height
    yaw: float  # of its length, in radians from x towards y
    velocity: Optional[Sequence[float]] = None  # along x and y, in metres a second

    @property
    def numbers(self) -> List[float]:
        """As a row of `BOXES`."""
        return [*self.centre, *self.size, self.yaw]


class Scene(NamedTuple):
    """What one cloud shows."""

    boxes: List[Box3d]  # the best first
    total: int  # a record keeps only the best of the boxes
    limits: Sequence[str] = ()  # the recipe's keys whose bound was reached
    counts: Optional[CloudCounts] = None


def boxes_3d(results: Mapping[str, Any], row: int = 0) -> List[Box3d]:
    found = []
    for index in range(int(results[COUNT][row][0])):
        numbers = results[BOXES][row][index].tolist()
        velocity = results[VELOCITIES][row][index].tolist() if VELOCITIES in results else None
        category = int(results["classes"][row][index])
        score = float(results["scores"][row][index])
        found.append(Box3d(category, score, numbers[:3], numbers[3:6], numbers[6], velocity))
    return found


def cloud_counts(results: Mapping[str, Any], row: int = 0) -> CloudCounts:
    return CloudCounts(*results[CLOUD_COUNTS][row].tolist())


def limits_hit(results: Mapping[str, Any], row: int = 0) -> List[str]:
    """The recipe's keys whose bound this cloud reached, so that objects may be missing."""
    bits = int(results[LIMITS][row][0])
    keys = [f"detect3d.{name}" for name in limits_in(bits)]
    keys += ["lidar.pillars"] * bool(bits & PILLARS_HIT)
    keys += ["lidar.max_points"] * bool(bits & MAX_POINTS_HIT)
    keys += ["detect3d.max_detections"] * (int(results[COUNT][row][0]) == len(results["scores"][row]) > 1)
    return keys
