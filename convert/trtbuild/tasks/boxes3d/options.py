"""The families of detectors of boxes in space, and their keys of the recipe."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from ...recipe.fields import AnyCase, Model, one_or_list
from ..boxes.options import MAX_CANDIDATES
from ..family import Family, Section

Size = Annotated[float, Field(gt=0)]

SECTION = Section(
    "detect3d", "needs a head that finds boxes in a point cloud", "`detect3d` has its settings", "a PointPillars model"
)

FAMILIES = {
    "pointpillars": Family(
        "pointpillars",
        "detect3d",
        "maps of A*C scores, A*7 box numbers and perhaps A*2 directions, for the A anchors of each cell",
        ("anchor_boxes", "anchor_yaws", "direction_offset"),
    ),
    "centerpoint": Family(
        "centerpoint",
        "detect3d",
        "for each task head, maps (N, channels, Y, X) of C scores, 2 offsets, 1 height, 3 sizes, 2 for the rotation "
        "and perhaps 2 for the velocity",
        ("sizes", "yaw_from"),
    ),
}


class HeadOptions(Model):
    anchor_boxes: Annotated[list[tuple[Size, Size, Size, float]], Field(min_length=1)] | None = Field(
        None, description="For pointpillars: each anchor's length, width, height and lowest z. Default: KITTI's."
    )
    anchor_yaws: Annotated[list[float], Field(min_length=1)] | None = Field(
        None, description="For pointpillars: the yaws at which each of those is used. Default: 0 and 1.57."
    )
    direction_offset: float | None = Field(
        None, description="For pointpillars: the yaw that parts the two directions. Default: 0.78539."
    )
    sizes: Annotated[Literal["wlh", "lwh"], AnyCase] | None = Field(
        None, description="For centerpoint: the order of width, length and height. Default: wlh, as in Autoware."
    )
    yaw_from: Annotated[Literal["x", "y"], AnyCase] | None = Field(
        None, description="For centerpoint: `x` if the model's angle is the yaw. Default: `y`, as in Autoware."
    )


class Detect3d(Model):
    """How the engine decodes boxes in space. The defaults are the head's."""

    score: float | None = Field(None, ge=0, lt=1, description="A detection's score must be above this.")
    iou: float | None = Field(None, ge=0, le=1, description="Rotated NMS: a box that overlaps a better one more goes.")
    radius: Annotated[list[Size], Field(min_length=1), one_or_list(Size)] | None = Field(
        None, description="Circle NMS: a box this many metres or nearer to a better one goes. One, or one a task head."
    )
    across_classes: bool = Field(True, description="A box also suppresses those of other classes of its task head.")
    max_detections: int = Field(200, ge=1, le=MAX_CANDIDATES)
    candidates: int | None = Field(
        None, ge=1, le=MAX_CANDIDATES, description="The proposals that enter NMS; 1024 or max_detections."
    )
    rounds: int | None = Field(
        None, ge=1, le=MAX_CANDIDATES, description="The longest chain of suppressions that NMS settles; 10, or 16."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> "Detect3d":
        if self.iou is not None and self.radius:
            raise ValueError("`iou` asks for rotated NMS, and `radius` for circle NMS; keep one")
        if self.candidates and self.candidates < self.max_detections:
            raise ValueError(f"candidates ({self.candidates}) must be at least max_detections ({self.max_detections})")
        return self
