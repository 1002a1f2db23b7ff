"""The family of text recognisers, and its keys of the recipe."""

from typing import Annotated, Literal

from pydantic import Field

from ...recipe.fields import AnyCase, Model
from ..family import Family, Section

SECTION = Section("ocr", "is for `head: ctc`", "the engine gives characters without it", "a text recogniser")
FAMILIES = {
    "ctc": Family(
        "ctc", "ocr", "a score for each character at each step: (N, T, C), (N, C, T) or (T, N, C)", ("blank", "output")
    )
}


class HeadOptions(Model):
    blank: Annotated[Literal["first", "last"], AnyCase] | None = Field(
        None, description="For ctc: which class stands for no character. Required, unless the model's metadata says."
    )


class Ocr(Model):
    """The engine merges repeats and marks blanks, unless this is false."""
