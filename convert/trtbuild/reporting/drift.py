"""The plot of a state's drift: the loss against time, both on logarithmic axes."""

import math
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from .jobs import Judgement
from .records import Number

WIDTH = 640
HEIGHT = 200
_DECADES = (-4, 2)  # of the loss, as a multiple of what is allowed
_POINTS = TypeAdapter(list[tuple[Number, Number]])


@dataclass(frozen=True)
class Line:
    label: str
    colour: str  # a variable of the page's style
    places: list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    lines: list[Line]
    steps: list[tuple[float, str]]  # the ticks: where each lies, and its label
    losses: list[tuple[float, str]]
    limit: float
    width: int = WIDTH
    height: int = HEIGHT


def drift_of(job: Judgement) -> Plot | None:
    record = (job.recorded.get("model") or {}).get("drift")
    if not isinstance(record, dict):
        return None
    on_gpu = next((check.get("points") for check in job.recorded["checks"] if check["id"] == "gpu-drift"), None)
    curves = [
        ("on the CPU", "bar", _valid(record.get("points"))),
        ("the engine", "green", _valid(on_gpu)),
        ("had the state not been kept in FP32", "amber", _valid(record.get("without_them"))),
    ]
    last = max((step for *_, points in curves for step, _ in points), default=0)
    if last < 1:
        return None

    def across(step: float) -> float:
        return round(WIDTH * math.log(max(step, 1)) / math.log(max(last, 2)), 1)

    lines = [
        Line(label, colour, [(across(step), _down(loss)) for step, loss in points])
        for label, colour, points in curves
        if points
    ]
    steps = [(across(10**power), f"{10**power:,}") for power in range(int(math.log10(last)) + 1)]
    losses = [(_down(10.0**power), f"{10.0**power:g}") for power in range(_DECADES[0], _DECADES[1] + 1, 2)]
    return Plot(lines, steps, losses, _down(1))


def _valid(points: object) -> list[tuple[float, float]]:
    try:
        return _POINTS.validate_python(points)
    except ValidationError:
        return []


def _down(loss: float) -> float:
    low, high = _DECADES
    power = min(math.log10(max(loss, 10.0**low)), high)
    return round(HEIGHT * (high - power) / (high - low), 1)
