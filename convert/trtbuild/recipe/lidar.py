"""A recipe's `lidar`: how a point cloud becomes the pillars that the model takes."""

import math
from typing import Annotated

from pydantic import Field, field_validator, model_validator

from ..board.base.trt import RTX
from ..board.targets import Target
from .fields import AnyCase, Model

SPARSE = "build-engine takes only pillar networks, such as PointPillars and CenterPoint with a pillar encoder"

_MOST_CELLS = 2048 * 2048
_ROUNDING = 1e-3  # of a cell

Columns = Annotated[list[Annotated[str, AnyCase]], Field(min_length=3)]


class Lidar(Model):
    """The engine takes a point cloud, and makes the model's pillars of it."""

    range: list[Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(
        min_length=6, max_length=6, description="As in training, in metres: the lowest x, y and z, and the highest."
    )
    cell: list[Annotated[float, Field(ge=1e-3)]] = Field(
        min_length=2, max_length=3, description="A pillar's size along x and y."
    )
    points: int | None = Field(None, ge=1, le=256, description="That a pillar holds. Default: the model's own.")
    pillars: int | None = Field(None, ge=1, le=1 << 20, description="The most in a cloud. Default: the model's own.")
    max_points: int = Field(300_000, ge=1, le=1 << 23, description="The most in a cloud.")
    columns: Annotated[Columns, Field(max_length=8)] | None = Field(
        None, description="Of a point, as the model takes it: x, y, z, and others such as intensity and time_lag."
    )
    file_columns: Columns | None = Field(
        None, description="Of a .bin or .npy file. Default for a .bin: KITTI's, and nuScenes' for a .pcd.bin."
    )
    intensity_scale: float = Field(1.0, gt=0, description="Takes the sensor's intensity to the scale of training.")
    plugin: bool = Field(True, description="`false` has the runtime make the pillars on every target.")

    @field_validator("columns", "file_columns")
    @classmethod
    def _names_each_once(cls, names: list[str] | None) -> list[str] | None:
        if names and len(set(names)) < len(names):
            raise ValueError("names a column twice")
        return names

    @model_validator(mode="after")
    def _makes_a_grid(self) -> "Lidar":
        extents = [high - low for low, high in zip(self.range[:3], self.range[3:], strict=True)]
        if min(extents) <= 0:
            raise ValueError("`range` must be the lowest x, y and z, and then the highest, which are greater")
        if self.cell[2:] and self.cell[2] < extents[2] - _ROUNDING:
            raise ValueError(f"cells that are lower than the range are voxels for sparse convolution; {SPARSE}")
        for axis, extent, cell, count in zip("xy", extents, self.cell, self.grid, strict=False):
            if not count or abs(extent / cell - count) > _ROUNDING:
                raise ValueError(f"the range along {axis}, {extent:g}, is no whole number of cells of {cell:g}")
        if math.prod(self.grid) > _MOST_CELLS:
            raise ValueError(f"{self.grid[0]} by {self.grid[1]} cells are more than the limit, {_MOST_CELLS:,}")
        if self.columns and self.columns[:3] != ["x", "y", "z"]:
            raise ValueError("`columns` must start with x, y and z")
        return self

    @property
    def grid(self) -> list[int]:
        """The cells along x and y."""
        return [round((self.range[axis + 3] - self.range[axis]) / self.cell[axis]) for axis in (0, 1)]

    def uses_plugin(self, target: Target) -> bool:
        return self.plugin and target.flavor != RTX
