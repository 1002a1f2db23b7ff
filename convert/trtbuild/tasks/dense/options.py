"""The families of depth, stereo and optical flow, and their keys of the recipe."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from ...recipe.fields import AnyCase, Model
from ..family import Family, Section

SECTION = Section(
    "dense", "is for the heads depth, stereo and flow", "its maps are decoded by default", "a depth model"
)

_OPTIONS = ("unit", "factor", "output")
FAMILIES = {
    "stereo": Family("stereo", "stereo-disparity", "a disparity (N, 1, h, w) or (N, h, w)", _OPTIONS, ("disparity",)),
    "flow": Family("flow", "optical-flow", "vectors (N, 2, h, w) or (N, h, w, 2)", _OPTIONS, ("optical-flow",)),
    "depth": Family("depth", "monocular-depth", "a depth (N, 1, h, w) or (N, h, w)", _OPTIONS),
}


class HeadOptions(Model):
    unit: Annotated[Literal["metres", "relative", "inverse", "pixels", "cells", "size"], AnyCase] | None = Field(
        None,
        description="Of the model's output. For depth: metres, relative, or inverse. For stereo and flow: pixels of "
        "the input, cells of the output, or shares of the input's size.",
    )
    factor: float | None = Field(
        None, description="For depth, stereo and flow: the output times this is in `unit`. Default: 1."
    )

    @field_validator("unit", mode="before")
    @classmethod
    def _takes_either_spelling(cls, unit: object) -> object:
        return "metres" if unit == "meters" else unit

    @field_validator("factor")
    @classmethod
    def _is_not_zero(cls, factor: float | None) -> float | None:
        if factor == 0:
            raise ValueError("must not be 0")
        return factor


class Dense(Model):
    """The engine gives depth, disparity or flow at the frame's size. `false` keeps the model's own output."""
