"""What the three families share: finding the map among a model's outputs, and its unit."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...board.base.json_types import Json
from ...board.base.picture_inputs import picture_inputs
from ...board.base.text import did_you_mean
from ..raw import Misfit, Output, RawModel, described

_SMALLEST_SIDE = 4
_OTHER_MAPS = re.compile("conf|mask|occ|prob|valid|uncert|sky", re.IGNORECASE)
_SHIFT_UNITS = {
    "pixels": "pixels of the input",
    "cells": "pixels of the output's own map",
    "size": "shares of the input's width and height",
}


class MapOutput(NamedTuple):
    output: Output
    cells: tuple[int, int]  # width and height
    channels_last: bool


def maps_in(raw: RawModel, channels: Collection[int]) -> list[MapOutput]:
    """Those that could be the answer: the largest, unless their names say that they are something else."""
    found = [each for output in raw.outputs if output.is_float and (each := _as_map(output, channels))]
    found = [each for each in found if not _OTHER_MAPS.search(each.output.name)] or found
    return [each for each in found if each.cells == max(other.cells for other in found)]


def likely_maps(raw: RawModel, channels: Collection[int]) -> list[MapOutput]:
    """Those with the input's proportions. A detector's rows and columns have the rank of a map too."""
    width, height = raw.size or (0, 0)
    found = maps_in(raw, channels)
    return [each for each in found if abs(each.cells[0] * height - each.cells[1] * width) <= max(width, height)]


def find_map(raw: RawModel, channels: Collection[int]) -> MapOutput | None:
    if name := raw.options.get("output"):
        names = [output.name for output in raw.outputs]
        if not (output := raw.named(name)):
            raise Misfit(f"the model has no output '{name}'{did_you_mean(name, names)}; it gives {', '.join(names)}")
        return _as_map(output, channels) if output.is_float else None
    found = maps_in(raw, channels)
    if found[1:]:
        names = [each.output.name for each in found]
        raise Misfit(f"the map may be any of {', '.join(names)}; name it in `head`, as in `output: {names[-1]}`")
    return next(iter(found), None)


def _as_map(output: Output, channels: Collection[int]) -> MapOutput | None:
    shape = (1, *output.shape) if len(output.shape) == 2 else output.shape
    if len(shape) < 3 or math.prod(shape[:-3]) != 1:
        return None
    first, second, third = shape[-3:]
    if first in channels and min(second, third) >= _SMALLEST_SIDE:
        return MapOutput(output, (third, second), channels_last=False)
    if third in channels and min(first, second) >= _SMALLEST_SIDE:
        return MapOutput(output, (second, first), channels_last=True)
    return None


def stated_unit(raw: RawModel, family: str, units: Mapping[str, str], advice: str = "") -> str:
    """No model's file says it, and a wrong one gives results that look right."""
    unit = raw.options.get("unit")
    if unit not in units:
        problem = f"{family} has no unit '{unit}'" if unit else f"{family} needs the unit of the model's output"
        choices = "; ".join(f"`{name}` for {meaning}" for name, meaning in units.items())
        raise Misfit(f"{problem}, as in `head: {{name: {family}, unit: {next(iter(units))}}}`: {choices}{advice}")
    return str(unit)


def shift_factors(raw: RawModel, family: str, found: MapOutput) -> list[float]:
    """From the model's output to pixels of its input, across and down."""
    unit = stated_unit(raw, family, _SHIFT_UNITS, ". `build-engine init MODEL` measures it")
    return unit_sizes(raw, found)[unit]


def unit_sizes(raw: RawModel, found: MapOutput) -> dict[str, list[float]]:
    assert raw.size
    cells = [side / count for side, count in zip(raw.size, found.cells, strict=True)]
    return {"pixels": [1.0, 1.0], "cells": cells, "size": list(map(float, raw.size))}


def fitted(raw: RawModel, found: MapOutput, kind: str, factors: Sequence[float], **more: bool) -> Json:
    factors = [factor * raw.options.get("factor", 1) for factor in factors]
    layout = {"cells": list(found.cells), "channels_last": found.channels_last}
    return described([found.output], None, kind=kind, factors=factors, **layout, **more)


def picture_slots(raw: RawModel) -> list[str]:
    """The name of an input for each picture of one sample."""
    feed = raw.plain_feed()
    inputs = [{"name": name, "dtype": x.dtype.name, "shape": x.shape} for name, x in feed.items()]
    return [name for name in picture_inputs(inputs, [], {}) for _ in range(math.prod(feed[name].shape[1:-3]))]
