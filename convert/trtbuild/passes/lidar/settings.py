"""Completes the recipe's `lidar` with what the model says, and finds where the two disagree."""

from ...board.base.json_types import Json
from ...board.base.limits import excess
from ...recipe.lidar import Lidar
from ...recipe.mistake import Mistake
from .exports import Parts

_USUAL_PILLARS = 40_000  # of NVIDIA's sample and of Autoware, for a model that takes any number
_MEAN_OFFSETS = 3


def usual_columns(features: int, is_one_file: bool) -> list[str] | None:
    """Those of NVIDIA's sample for one file, and Autoware's for two."""
    fourth = "intensity" if is_one_file else "time_lag"
    others = {8: [], 9: [fourth], 10: [fourth], 11: ["intensity", "time_lag"]}.get(features)
    return None if others is None else ["x", "y", "z", *others]


def settings_of(lidar: Lidar, parts: Parts, is_one_file: bool) -> Json:
    """The manifest's `lidar`."""
    own_pillars, own_points, features = (fixed(size) for size in parts.pillars.shape)
    if any(fixed(own) not in (None, size) for own, size in zip(parts.grid, lidar.grid, strict=True)):
        made = "`range` and `cell` make {} by {} cells along x and y".format(*lidar.grid)
        raise Mistake(("lidar",), "{}, and the model takes {} by {}; use those of training".format(made, *parts.grid))
    points = lidar.points or own_points
    if points is None or own_points not in (None, points):
        takes = f"takes {own_points} points a pillar" if own_points else "does not say how many points a pillar holds"
        raise Mistake(("lidar", "points"), f"the model {takes}; write the number that it was trained with")
    if features is None:
        raise Mistake(("lidar",), "the model does not say how many features a point has; export it with that fixed")

    columns = lidar.columns or usual_columns(features, is_one_file) or []
    centre_offsets = features - len(columns) - _MEAN_OFFSETS
    if not columns or centre_offsets not in (2, 3):
        made = "its columns, 3 offsets from its pillar's mean, and 2 or 3 from its cell's centre"
        raise Mistake(("lidar", "columns"), f"the model takes {features} features for a point, which must be {made}")
    if lidar.intensity_scale != 1 and "intensity" not in columns:
        raise Mistake(("lidar", "intensity_scale"), f"the model's columns are {', '.join(columns)}; remove it")
    pillars = lidar.pillars or own_pillars or _USUAL_PILLARS
    if problem := excess(f"the tensor of {pillars:,} pillars", 4 * pillars * points * features, copies=32):
        raise Mistake(("lidar", "pillars"), f"{problem}; lower it")
    return {
        **lidar.model_dump(exclude={"plugin"}),
        "cell": lidar.cell[:2],
        "grid": lidar.grid,
        "points": points,
        "pillars": pillars,
        "columns": columns,
        "centre_offsets": centre_offsets,
    }


def fixed(size: int | str | None) -> int | None:
    return size if isinstance(size, int) and size > 0 else None
