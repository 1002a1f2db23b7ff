"""Reads a point cloud from KITTI's or nuScenes' .bin, a PCD or an .npy. `lidar` is the manifest's."""

import struct
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..board.base.errors import UsageError
from ..board.base.limits import excess
from .columns import model_columns

_KITTI = ("x", "y", "z", "intensity")
_NUSCENES = (*_KITTI, "ring")
_STATE_COLUMNS = "name the file's columns in the recipe, as in `lidar: {file_columns: [x, y, z, intensity, ring]}`"

_OTHER_WIDTHS = range(3, 9)
_FEWEST_TO_TELL = 600  # numbers
_ABSURD = 1e9  # metres


def read_cloud(path: Path, lidar: Mapping[str, Any]) -> NDArray[np.float32]:
    """(N, columns), with the model's columns."""
    if problem := excess(str(path), path.stat().st_size):
        raise UsageError(problem, fix="give one sweep in each file")
    fields: Mapping[str, ArrayLike]
    if path.suffix.lower() == ".pcd":
        fields = _of_pcd(path)
    elif path.suffix.lower() == ".npy":
        fields = _of_array(path, lidar["file_columns"] or lidar["columns"])
    else:
        usual = _NUSCENES if path.name.lower().endswith(".pcd.bin") else _KITTI
        fields = _of_bin(path, lidar["file_columns"] or usual)
    return model_columns(fields, lidar["columns"], str(path))


def _of_pcd(path: Path) -> Mapping[str, ArrayLike]:
    from pypcd4.pypcd4 import PointCloud

    fix = "save it again as PCD 0.7, whole"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NumPy's, of a text that has no rows
            cloud = PointCloud.from_path(path)
    except (ValueError, LookupError, RuntimeError, TypeError, MemoryError, OverflowError, struct.error) as error:
        cause = " ".join(str(error).split("For further information")[0].split())
        raise UsageError(f"cannot read a point cloud from {path}", [("cause", cause[:300])], fix) from error
    points = np.atleast_1d(cloud.pc_data)
    if len(points) != cloud.metadata.points:
        counts = [("expected", f"{cloud.metadata.points:,} points"), ("actual", f"{len(points):,}")]
        raise UsageError(f"{path} does not hold as many points as its header says", counts, fix)
    return {name: points[name] for name in points.dtype.names or ()}


def _of_array(path: Path, columns: Sequence[str]) -> Mapping[str, ArrayLike]:
    try:
        array = np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError) as error:
        raise UsageError(f"cannot read an array from {path}", [("cause", str(error))], "use numpy.save") from error
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.shape == (0,):
        array = array.reshape(0, len(columns))
    if array.ndim < 2 or array.shape[-1] != len(columns) or array.dtype.kind not in "fiu":
        raise UsageError(
            f"{path} is no point cloud with the columns {', '.join(columns)}",
            [
                ("expected", f"numbers in the shape [N, {len(columns)}]"),
                ("given", f"{array.dtype} {list(array.shape)}"),
            ],
            _STATE_COLUMNS,
        )
    return dict(zip(columns, array.reshape(-1, len(columns)).T, strict=True))


def _of_bin(path: Path, columns: Sequence[str]) -> Mapping[str, ArrayLike]:
    """Such a file has no header, so its own values must show that it has these columns."""
    size = path.stat().st_size
    values = np.fromfile(path, "<f4", size // 4)
    if size % (4 * len(columns)):
        cause = f"its {size:,} bytes are no whole number of points, so it is cut short or has other columns"
    else:
        cause = _other_layout(values, len(columns))
    if cause:
        raise UsageError(
            f"{path} is no point cloud of float32 {', '.join(columns)}", [("cause", cause)], _STATE_COLUMNS
        )
    return dict(zip(columns, values.reshape(-1, len(columns)).T, strict=True))


def _other_layout(values: NDArray[np.float32], width: int) -> str:
    """Read at the right width, the columns differ in size, as heights do from distances. At another, they mix."""
    if len(values) < _FEWEST_TO_TELL:
        return ""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(np.nan_to_num(values, nan=0, posinf=0, neginf=0))
    if (sizes.reshape(-1, width)[:, :3] > _ABSURD).mean() > 0.05:
        return "many of its coordinates are absurdly large, as in a file of float64"
    sizes = np.log1p(sizes)
    widths = [other for other in _OTHER_WIDTHS if len(values) % other == 0]
    spreads = {other: float(sizes.reshape(-1, other).mean(axis=0, dtype=float).var()) for other in {width, *widths}}
    clearest = max(spreads.values())
    if clearest <= 3 * spreads[width] + 0.05 * sizes.var():
        return ""
    likely = min(other for other in widths if spreads[other] > 0.9 * clearest)
    return f"its values repeat their pattern every {likely} columns, not every {width}"
