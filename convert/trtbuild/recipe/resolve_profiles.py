"""Turns a recipe's profiles into a shape range for every input of the model."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from ..board.base.limits import excess
from ..board.base.text import did_you_mean
from .document import Location, report
from .load import LoadedRecipe
from .profiles import POINTS, Profiles, Ranges, show_shape
from .schema import Profile, Recipe

_ROW = 1024  # bytes that the checks spend on each sample of a batch, however small
_FRAME_COPIES = 10  # of the frame in FP32 RGB, while samples are converted and run


def resolve_profiles(loaded: LoadedRecipe, inputs: list[dict[str, Any]]) -> Profiles:
    mistakes: list[tuple[Location, str]] = []
    profiles = [
        {"name": name, "index": index, "shapes": _ranges(profile, ("profiles", name), inputs, mistakes)}
        for index, (name, profile) in enumerate((loaded.recipe.profiles or {"default": Profile()}).items())
    ]
    if mistakes := mistakes or list(_too_large(loaded.recipe, profiles, inputs)):
        raise report([loaded.document.problem(*mistake) for mistake in mistakes])
    return profiles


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


def _ranges(
    profile: Profile, where: Location, inputs: list[dict[str, Any]], mistakes: list[tuple[Location, str]]
) -> Ranges:
    names = [tensor["name"] for tensor in inputs]
    for name in profile.shapes.keys() - names:
        message = f"the model has no such input{did_you_mean(name, names)} (its inputs: {', '.join(names)})"
        mistakes.append(((*where, "shapes", name), message))
    ranges = {}
    unbatched = []
    for tensor in inputs:
        name = tensor["name"]
        shape = tensor["shape"]
        if name in profile.shapes:
            ranges[name] = profile.shapes[name].model_dump()
            if not all(_fits(shape, given) for given in ranges[name].values()):
                mistakes.append(((*where, "shapes", name), f"does not fit the input's shape, {show_shape(shape)}"))
        elif shape is None or -1 in shape[1:]:
            example = f"profiles: {{{where[1]}: {{shapes: {{{name}: {{min: [...], opt: [...], max: [...]}}}}}}}}"
            mistakes.append((where, f"the input '{name}' is dynamic, {show_shape(shape)}, and needs sizes: {example}"))
        elif shape[:1] == [-1]:
            ranges[name] = {point: [n, *shape[1:]] for point, n in zip(POINTS, profile.batch or [1] * 3, strict=True)}
        else:
            ranges[name] = dict.fromkeys(POINTS, shape)
            unbatched += [] if not profile.batch or profile.batch == shape[:1] * 3 else [name]
    if unbatched and not any((tensor["shape"] or [0])[0] == -1 for tensor in inputs):
        shapes = ", ".join(f"'{name}' is {show_shape(ranges[name]['min'])}" for name in unbatched)
        fix = "add `free_batch` to `passes`, or export the model with a dynamic batch"
        mistakes.append(((*where, "batch"), f"the model's batch size is fixed: {shapes}; {fix}"))
    return ranges


def _fits(shape: list[int] | None, given: list[int]) -> bool:
    return shape is None or (len(shape) == len(given) and all(a in (-1, b) for a, b in zip(shape, given, strict=True)))
