"""A profile's shape ranges, once they are known for every input of the model."""

from collections.abc import Iterator
from typing import Any

POINTS = ("min", "opt", "max")


Ranges = dict[str, dict[str, list[int]]]  # input: point: shape
Profiles = list[dict[str, Any]]  # name, index, shapes


def profile_points(profiles: Profiles) -> Iterator[tuple[str, dict[str, list[int]]]]:
    """Each different set of shapes among every profile's min, opt and max."""
    seen = []
    for profile in profiles:
        for point in POINTS:
            shapes = {name: ranges[point] for name, ranges in profile["shapes"].items()}
            if shapes not in seen:
                seen.append(shapes)
                yield f"{point} of profile {profile['name']}", shapes


def show_shape(shape: list[int] | None) -> str:
    return "of unknown rank" if shape is None else "[" + ", ".join("?" if n < 0 else str(n) for n in shape) + "]"
