"""A point cloud as an engine's inputs. `lidar` is the manifest's."""

import collections.abc
from typing import Any, Dict, Mapping

import numpy as np

from ..base.errors import UsageError
from .pillars import Voxelizer, voxelize
from .tensors import POINT_COUNT, POINTS, VOXELIZED

Arrays = Dict[str, Any]

_SEEDED_OBJECTS = 24
_SEEDED_POINTS = 120000


def sample_of(cloud: Any, lidar: Mapping[str, Any]) -> Arrays:
    """The padded points and their count, from an array (N, columns) with the model's columns.

    A cloud with too many points first loses those that would be dropped anyway. If it is still too large, its count
    says so, and the engine reports that.
    """
    cloud = np.asarray(cloud)
    columns = lidar["columns"]
    capacity = lidar["max_points"]
    if cloud.shape == (0,):
        cloud = cloud.reshape(0, len(columns))
    if cloud.ndim != 2 or cloud.shape[1] != len(columns) or cloud.dtype.kind not in "fiu":
        raise UsageError(
            "the point cloud does not have the model's columns",
            [
                ("expected", f"numbers in the shape [N, {len(columns)}]: {', '.join(columns)}"),
                ("given", f"{cloud.dtype} {list(cloud.shape)}"),
            ],
            "give a row for each point, with just those columns",
        )
    with np.errstate(over="ignore"):
        cloud = cloud.astype(np.float32, copy=False)
    if len(cloud) > capacity:
        cloud = cloud[Voxelizer.of(lidar).usable(cloud)]
    points = np.zeros((1, capacity, len(columns)), np.float32)
    points[0, : len(cloud)] = cloud[:capacity]
    return {POINTS: points, POINT_COUNT: np.array([[len(cloud)]], np.int32)}


def engine_inputs(given: Any, lidar: Mapping[str, Any], takes_pillars: bool) -> Any:
    """From a bare cloud, or from padded points and their count. Any other mapping is left as it is."""
    if not isinstance(given, collections.abc.Mapping):
        given = sample_of(_on_host(given), lidar)
    if not takes_pillars or given.keys() != {POINTS, POINT_COUNT}:
        return given
    points = _on_host(given[POINTS])
    count = _on_host(given[POINT_COUNT])
    shape = (1, lidar["max_points"], len(lidar["columns"]))
    if (points.shape, points.dtype, count.shape, count.dtype) != (shape, np.float32, (1, 1), np.int32):
        raise UsageError(
            "the padded points or their count do not fit the engine",
            [
                ("expected", f"float32 {list(shape)} and int32 [1, 1]"),
                ("given", f"{points.dtype} {list(points.shape)} and {count.dtype} {list(count.shape)}"),
            ],
            "pass the cloud itself in place of the dict",
        )
    return dict(zip(VOXELIZED, voxelize(points, count, Voxelizer.of(lidar))))


def seeded_sample(seed: int, lidar: Mapping[str, Any]) -> Arrays:
    """Flat ground, and clumps that stand on it. It fills at most half of the pillars."""
    random = np.random.RandomState(seed)
    low, high = np.reshape(lidar["range"], (2, 3))
    count = min(lidar["max_points"], _SEEDED_POINTS)
    spots = max(min(lidar["pillars"] // 2, count // 4), 1)
    places = random.uniform(low[:2], high[:2], (spots, 2))
    is_object = np.arange(spots) % 2 == 1
    centres = places[random.randint(0, min(_SEEDED_OBJECTS, spots), spots)]
    places = np.where(is_object[:, None], centres + random.uniform(-1, 1, (spots, 2)), places)
    cells = np.floor((places - low[:2]) / lidar["cell"])

    chosen = random.randint(0, spots, count)
    cloud = random.random_sample((count, len(lidar["columns"])))
    cloud[:, :2] = low[:2] + (cells[chosen] + 0.05 + 0.9 * cloud[:, :2]) * lidar["cell"]
    cloud[:, 2] = low[2] + (high[2] - low[2]) * (0.3 + np.where(is_object[chosen], 0.4, 0.01) * cloud[:, 2])
    return sample_of(cloud, lidar)


def _on_host(value: Any) -> Any:
    if hasattr(value, "__cuda_array_interface__"):
        raise UsageError(
            "this point cloud has to be in host memory",
            fix=f"on the GPU, only an engine with the plugin takes one: as padded `{POINTS}` and `{POINT_COUNT}`",
        )
    return np.asarray(value)
