"""Points to pillars in NumPy: the voxelising plugin's reference, and its substitute where plugins cannot run.

Both round the same operations in the same order, so they give the same bits.
"""

from typing import Any, List, Mapping, NamedTuple, Sequence, Tuple

import numpy as np


class Voxelizer(NamedTuple):
    """The plugin's attributes."""

    range: Sequence[float]  # the lowest x, y and z, and then the highest
    cell: Sequence[float]  # along x and y
    grid: Sequence[int]  # cells along x and y
    columns: int  # of a point
    centre_offsets: int  # 2 or 3 of a point's features are its offset from its cell's centre
    points: int  # that a pillar holds
    pillars: int

    @classmethod
    def of(cls, lidar: Mapping[str, Any]) -> "Voxelizer":
        """From the manifest's `lidar`, which has the columns by name."""
        return cls(**{key: lidar[key] for key in cls._fields})._replace(columns=len(lidar["columns"]))

    @property
    def features(self) -> int:
        return self.columns + 3 + self.centre_offsets

    def usable(self, cloud: Any) -> Any:
        """A Boolean for each point: whether it is finite and in range."""
        bounds = np.array(self.range, np.float32)
        found = np.ones(len(cloud), bool)
        with np.errstate(invalid="ignore"):
            for axis in range(3):
                found &= (cloud[:, axis] >= bounds[axis]) & (cloud[:, axis] < bounds[3 + axis])
        for column in range(3, self.columns):
            found &= np.isfinite(cloud[:, column])
        return found


class CloudCounts(NamedTuple):
    points: int  # that were given
    in_range: int
    pillars: int  # the cells with a point, which may be more than the engine has room for
    crowded_out: int  # the points that found their pillar full


def voxelize(points: Any, count: Any, settings: Voxelizer) -> List[Any]:
    """For padded points (N, capacity, columns) and their count (N, 1).

    Gives the features (N, pillars, points, F); each cell's pillar (N, rows, columns), or `pillars` where it has none;
    and the `CloudCounts` (N, 4).
    """
    batch = len(points)
    features = np.zeros((batch, settings.pillars, settings.points, settings.features), np.float32)
    maps = np.full((batch, settings.grid[1], settings.grid[0]), settings.pillars, np.int32)
    counts = np.zeros((batch, len(CloudCounts._fields)), np.int32)
    for index in range(batch):
        given = max(int(count[index, 0]), 0)
        cloud = points[index, :given]
        cloud = cloud[settings.usable(cloud)]
        occupied, crowded_out = _fill(cloud, settings, features[index], maps[index].reshape(-1))
        counts[index] = CloudCounts(given, len(cloud), occupied, crowded_out)
    return [features, maps, counts]


def _fill(cloud: Any, settings: Voxelizer, features: Any, pillar_map: Any) -> Tuple[int, int]:
    """Returns how many cells have a point, and how many points found their pillar full."""
    bounds = np.array(settings.range, np.float32)
    low = bounds[:3]
    cell = np.array([*settings.cell, bounds[5] - bounds[2]], np.float32)
    places = np.zeros((len(cloud), 3), np.int32)
    places[:, :2] = np.minimum(((cloud[:, :2] - low[:2]) / cell[:2]).astype(np.int32), np.array(settings.grid) - 1)
    cells = places[:, 1] * settings.grid[0] + places[:, 0]

    order = np.argsort(cells, kind="mergesort")
    starts = np.flatnonzero(np.diff(np.concatenate([[-1], cells[order]])))
    sizes = np.diff(np.append(starts, len(cloud)))
    row_of_cell = np.argsort(np.argsort(order[starts]))
    rows = np.repeat(row_of_cell, sizes)
    slots = np.arange(len(cloud)) - np.repeat(starts, sizes)
    is_kept = (rows < settings.pillars) & (slots < settings.points)
    rows = rows[is_kept]
    slots = slots[is_kept]
    kept = order[is_kept]
    pillar_map[cells[kept]] = rows

    positions = cloud[kept, :3]
    sums = np.zeros((settings.pillars, 3), np.float32)
    for slot in range(int(slots.max()) + 1 if len(slots) else 0):
        chosen = np.flatnonzero(slots == slot)
        sums[rows[chosen]] += positions[chosen]
    means = sums[rows] / np.bincount(rows, minlength=1)[rows, None].astype(np.float32)
    centres = cell / 2 + places[kept].astype(np.float32) * cell + low
    from_centre = (positions - centres)[:, : settings.centre_offsets]
    features[rows, slots] = np.concatenate([cloud[kept], positions - means, from_centre], axis=1)
    return len(starts), int(np.maximum(sizes - settings.points, 0).sum())
