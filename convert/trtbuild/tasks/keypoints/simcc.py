"""A row of bins for each point's x, and one for its y: RTMPose."""

import itertools
import re

from ...board.base.json_types import Json
from ..raw import Misfit, Output, RawModel
from .points import PICTURES, head_of

_MOST_BINS = 4  # to a pixel


def fit(raw: RawModel) -> Json | None:
    """With a square input only the names tell x from y, and failing those the order."""
    pairs = [pair for pair in itertools.permutations(raw.floats(2), 2) if _suit_input(raw, *pair)]
    pairs = [(x, y) for x, y in pairs if _is_named(x, "x") and _is_named(y, "y")] or pairs
    if not pairs:
        return None
    if len(set(itertools.chain(*pairs))) > 2:
        raise Misfit("more than two outputs may be the bins; keep those of x and y with the recipe's `outputs`")
    across, down = pairs[0]
    return head_of(raw, [across, down], across.shape[0], (across.shape[1], down.shape[1]))


def _suit_input(raw: RawModel, across: Output, down: Output) -> bool:
    width, height = raw.size or (0, 0)
    has_proportions = abs(across.shape[1] * height - down.shape[1] * width) < max(width, height)
    return across.shape[0] == down.shape[0] and has_proportions and width / 2 <= across.shape[1] <= _MOST_BINS * width


def _is_named(output: Output, axis: str) -> bool:
    return axis in re.split(r"[^a-z]+", output.name.lower())


def resembles(raw: RawModel) -> bool:
    """Two outputs of one shape may be anything, unless they are named for the axes."""
    if len(raw.outputs) != 2 or not fit(raw):
        return False
    first, second = raw.outputs
    return first.shape != second.shape or all(_is_named(first, x) or _is_named(second, x) for x in "xy")


def pictures(_head: Json) -> Json:
    return dict(PICTURES)
