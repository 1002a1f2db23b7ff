"""Turns a recipe's profiles into a shape range for every input of the model."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from ..board.base.limits import excess
from .document import Location, report
from .load import LoadedRecipe
from .profiles import Profiles
from .schema import Profile, Recipe
from .shape_ranges import ranges_of

_ROW = 1024  # bytes that the checks spend on each sample of a batch, however small
_FRAME_COPIES = 10  # of the frame in FP32 RGB, while samples are converted and run


def resolve_profiles(loaded: LoadedRecipe, inputs: list[dict[str, Any]]) -> Profiles:
    mistakes: list[tuple[Location, str]] = []
    recipe = loaded.recipe
    profiles = [
        {
            "name": name,
            "index": index,
            "shapes": ranges_of(_left(profile, recipe), ("profiles", name), inputs, mistakes),
        }
        for index, (name, profile) in enumerate((recipe.profiles or {"default": Profile()}).items())
    ]
    if mistakes := mistakes or list(_too_large(loaded.recipe, profiles, inputs)):
        raise report([loaded.document.problem(*mistake) for mistake in mistakes])
    return profiles


def _left(profile: Profile, recipe: Recipe) -> Profile:
    """Without what the edits have settled: the inputs with a `value`, and with `state`, those and the batch."""
    settled = {name for name, each in recipe.inputs.items() if each.value is not None} | set(recipe.state or ())
    settled |= {each.name for name, each in recipe.inputs.items() if name in settled and each.name}
    shapes = {name: shape for name, shape in profile.shapes.items() if name not in settled}
    batches = {size for each in recipe.profiles.values() for size in each.batch or [1]}
    is_fixed = recipe.state and len(batches) == 1
    return profile.model_copy(update={"shapes": shapes, "batch": None if is_fixed else profile.batch})


def _too_large(recipe: Recipe, profiles: Profiles, inputs: list[dict[str, Any]]) -> Iterator[tuple[Location, str]]:
    if camera := recipe.camera:
        frame = f"a {camera.width}x{camera.height} frame in FP32"
        if problem := excess(frame, 12 * camera.width * camera.height, _FRAME_COPIES):
            yield ("camera",), f"{problem}; check `width` and `height`"
    runs = "batch-invariance" not in recipe.checks.skip  # the one check that runs each profile at its largest
    for profile, tensor in itertools.product(profiles, inputs):
        shape = profile["shapes"][tensor["name"]]["max"]
        size = math.prod(shape) * int(re.sub(r"\D+(\d*).*", r"\1", tensor.get("dtype", "")) or 8) // 8
        rows = shape[0] if runs and (tensor["shape"] or [0])[0] == -1 else 0
        if problem := excess(f"the input '{tensor['name']}' at {shape}", max(size, rows * _ROW), 4 if runs else 1):
            yield ("profiles", profile["name"]), f"{problem}; lower the batch or the size"
