"""The tensors of an engine that is built with `lidar`."""

from typing import Any, List, Mapping

from ..base.json_types import Json

POINTS = "points"
POINT_COUNT = "num_points"
PILLARS = "pillars"
PILLAR_MAP = "pillar_map"
PILLAR_COUNTS = "pillar_counts"
CLOUD_COUNTS = "cloud_counts"  # the engine's output that repeats `PILLAR_COUNTS`

VOXELIZED = (PILLARS, PILLAR_MAP, PILLAR_COUNTS)  # what voxelising gives, and what an engine with no plugin takes


def point_inputs(lidar: Mapping[str, Any]) -> List[Json]:
    return [
        {"name": POINTS, "dtype": "float32", "shape": [1, lidar["max_points"], len(lidar["columns"])]},
        {"name": POINT_COUNT, "dtype": "int32", "shape": [1, 1]},
    ]


def engine_as_fed(content: Mapping[str, Any]) -> Json:
    """A manifest's `engine`, with the inputs that the runtime takes for it: points, even where it makes the pillars."""
    engine: Json = content["engine"]
    lidar = (content.get("model") or {}).get("lidar")
    if not lidar:
        return engine
    inputs = [{**tensor, "mode": "input"} for tensor in point_inputs(lidar)]
    outputs = [tensor for tensor in engine["tensors"] if tensor["mode"] == "output"]
    return {**engine, "tensors": inputs + outputs, "profiles": with_fixed_shapes(engine["profiles"], inputs)}


def with_fixed_shapes(profiles: List[Json], inputs: List[Json]) -> List[Json]:
    shapes = {tensor["name"]: dict.fromkeys(("min", "opt", "max"), tensor["shape"]) for tensor in inputs}
    return [{**profile, "shapes": shapes} for profile in profiles]
