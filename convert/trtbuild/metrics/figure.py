"""A measure with its name, unit and direction."""

from typing import Literal, NamedTuple

from .measure import Measure

# What a comparison of two releases does with a figure after the first, for each class and slice.
Role = Literal["none", "shown", "judged"]


class Figure(NamedTuple):
    name: str
    measure: Measure
    unit: str = ""  # such as "m" or "px"; none for a share
    higher_is_better: bool = True
    role: Role = "none"


class Subset(NamedTuple):
    """The first figure again, over some of the labels: small objects, or whatever is nearer than 10 m."""

    kind: str  # such as "size" or "range"
    name: str  # reads alone, such as "small objects"
    measure: Measure
