"""Semantic segmentation's family, and its keys of the recipe."""

from typing import Annotated, Literal

from pydantic import Field

from ...recipe.fields import AnyCase, Model
from ..family import Family, Section

SECTION = Section("segment", "is for `head: semantic`", "write `segment: {}` in its place", "a semantic model")
FAMILIES = {
    "semantic": Family(
        "family", "semantic", "scores (N, C, h, w), or whole numbers (N, h, w) or (N, 1, h, w)", ("threshold",)
    ),
}


class HeadOptions(Model):
    threshold: float | None = Field(None, description="For semantic with one channel: a pixel above this is class 1.")


class Segment(Model):
    """Puts the step from a semantic head's scores to its class masks in the engine."""

    dtype: Annotated[Literal["uint8", "int32"], AnyCase] | None = Field(
        None, description="Of the masks. Default: uint8 with `camera`, else int32."
    )
