"""The families that find the keypoints of a crop, and their keys of the recipe."""

from typing import Annotated

from pydantic import Field

from ...recipe.fields import Model
from ..boxes.layout_keys import Size
from ..family import Family, Section

SECTION = Section(
    "keypoints", "is for `head: heatmaps` or `simcc`", "the engine gives keypoints without it", "a top-down pose model"
)
_OPTIONS = ("sigmas", "min_score", "padding")
FAMILIES = {
    "heatmaps": Family(
        "heatmaps", "top-down", "a map for each point, (N, K, h, w)", (*_OPTIONS, "output"), mistaken_for="semantic"
    ),
    "simcc": Family("simcc", "top-down", "each point's bins for x, (N, K, W*r), and for y, (N, K, H*r)", _OPTIONS),
}


class HeadOptions(Model):
    sigmas: Annotated[list[Size], Field(min_length=1)] | None = Field(
        None, description="For heatmaps and simcc: each point's constant in OKS. Default: COCO's for 17, else 1/K."
    )
    min_score: float | None = Field(
        None, gt=0, description="For heatmaps and simcc: a point with less is neither drawn nor compared. Default: 0.3."
    )
    padding: float | None = Field(
        None, ge=1, le=4, description="For heatmaps and simcc: how many times its box a crop is. Default: 1.25."
    )


class Keypoints(Model):
    """The engine turns heatmaps or bins into keypoints, unless this is false."""
