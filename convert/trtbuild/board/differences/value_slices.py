"""Looks for damage to a float tensor by range of its values, by region and by camera. Needs NumPy."""

import copy
from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np

from .slices import Slices
from .slicing import Categories, Ranges, centres, regions, thinned
from .tensors import channel_axes
from .tolerance import Discrepancy, Tolerance

_POSITIVE = [float(f"{digits}e{power}") for power in range(-3, 5) for digits in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]
_EDGES = [*(-edge for edge in reversed(_POSITIVE)), 0, *_POSITIVE]
_LOOKED_AT = 1 << 15  # values of one sample
_MOST_CHANNELS = 16  # more are features, which are judged together
_LEAST_SIDE = 16  # of a map
_ENOUGH = 32  # values of a channel, which show its noise
_PATCHES = 200  # in a channel; each counts as one result

# An error is damage if it is above each of these. They are fitted by benchmarks/verdicts.py.
_FINE_OF_VALUE = 0.05
_COARSE_OF_VALUE = 0.15
_OF_NOISE = 8  # the lower quartile of the errors of the channel's largest values, which rounding moves the most
_OF_SCALE = 0.02  # of the channel's spread
_SIGNED = 2  # times the tolerance for a channel, likewise
_GROSS = 3  # times the tolerance for a channel: no noise excuses this, and a region is judged by it
_RARE = 0.005  # of a map's values; calibration cuts off such outliers on purpose
_SATURATED = 0.05  # the mean of p (1 - p) of probabilities that are mostly sure


class _Sample(NamedTuple):
    """The values that are looked at, each as (channels, places)."""

    expected: Any
    error: Any
    places: Dict[str, Any]  # `row`, and in a map `x` and `y`


class _Limits(NamedTuple):
    """Each has a row for each channel."""

    least: Any  # error that is damage to a range of values
    gross: Any  # error that is damage to a region


class ValueSlices:
    def __init__(self, name: str, tolerance: Tolerance, cameras: Categories) -> None:
        self._tolerance = tolerance
        channels = Categories("channel", "channel {}".format)
        ranges = Ranges("value", _EDGES, "where the value was {}")
        results = f"sampled values of '{name}'"
        self._higher, self._lower = (
            Slices(tolerance, results, f"read clearly {word}", [(ranges,), (channels, ranges), (cameras, ranges)])
            for word in ("higher", "lower")
        )
        places = regions("the map")
        slicings = [*places, *((each, *part) for each in (channels, cameras) for part in places)]
        self._regions = Slices(tolerance, f"{results} that are not faint", "are far off", slicings)
        self._rows = Slices(tolerance, f"{results} that are not faint", "are far off", [(cameras,)])
        self._is_dense = False
        self._waiting: List[_Sample] = []
        self._scales: Dict[int, Any] = {}  # by the number of channels

    def add(self, expected: Any, actual: Any) -> None:
        sample = _looked_at(expected, actual)
        if self._waiting and len(self._waiting[0].expected) != len(sample.expected):
            self._judge_waiting()
        self._waiting.append(sample)
        self._is_dense |= sample.expected.shape[1] >= _ENOUGH
        if sum(each.expected.shape[1] for each in self._waiting) >= _ENOUGH:
            self._judge_waiting()

    def discrepancies(self) -> List[Discrepancy]:
        """Only a failure."""
        judged = self
        if self._waiting:
            judged = copy.deepcopy(self)
            judged._judge_waiting()
        least_part = _RARE if self._tolerance.is_coarse and self._is_dense else 0
        found = judged._rows.discrepancies() + judged._regions.discrepancies()
        found += judged._higher.discrepancies(least_part) + judged._lower.discrepancies(least_part)
        return sorted(found, key=lambda one: -one.excess)[:1]

    def _judge_waiting(self) -> None:
        samples = self._waiting
        self._waiting = []
        expected = np.hstack([sample.expected for sample in samples])
        if expected.shape[1] < _ENOUGH / 4 and len(expected) not in self._scales:
            return
        limits = self._limits(expected, np.hstack([sample.error for sample in samples]))
        of_value = _COARSE_OF_VALUE if self._tolerance.is_coarse else _FINE_OF_VALUE
        for wanted, error, places in samples:
            patch = max(wanted.shape[1] / _PATCHES, 1)
            channel = np.arange(len(wanted))[:, None] if 1 < len(wanted) <= _MOST_CHANNELS else None
            size = np.abs(wanted)
            limit = np.maximum(limits.least, of_value * size)
            for slices, is_damaged in ((self._higher, error > limit), (self._lower, error < -limit)):
                slices.add(is_damaged, patch, value=wanted, channel=channel, row=places["row"])
            is_far = np.abs(error) > np.maximum(limit, limits.gross)
            shown = np.nonzero(is_far | (size > limits.gross))  # the empty part of a heat map would hide its peaks
            values = {key: None if each is None else each[shown[1]] for key, each in places.items()}
            self._rows.add(is_far[shown], patch, **values)
            if "x" in places:
                self._regions.add(is_far[shown], patch, channel=None if channel is None else shown[0], **values)

    def _limits(self, expected: Any, error: Any) -> _Limits:
        scale = np.maximum(expected.std(axis=1), np.abs(expected.mean(axis=1)) / 5)
        scale = self._scales[len(expected)] = np.maximum(scale, self._scales.get(len(expected), 1e-3))
        start = expected.shape[1] * 3 // 4
        largest = np.argpartition(np.abs(expected), start, axis=1)[:, start:]
        noise = np.percentile(np.abs(error[np.arange(len(error))[:, None], largest]), 25, axis=1)
        gross = _GROSS * self._tolerance.channel * scale
        # Where values have both signs, being near zero is nothing special, and only the scale counts.
        has_both_signs = (expected.min(axis=1) < 0) & (expected.max(axis=1) > 0)
        of_scale = np.where(has_both_signs, _SIGNED * self._tolerance.channel, _OF_SCALE)
        least = np.minimum(np.maximum(_OF_NOISE * noise, of_scale * scale), gross)
        # A sigmoid turns a small error of its input into a large one between its two ends.
        is_chance = (expected.min(axis=1) >= 0) & (expected.max(axis=1) <= 1)
        is_chance &= (expected * (1 - expected)).mean(axis=1) < _SATURATED
        of_chance = is_chance * self._tolerance.score
        return _Limits(np.maximum(least, of_chance)[:, None], np.maximum(gross, of_chance)[:, None])


def _looked_at(expected: Any, actual: Any) -> _Sample:
    wanted, found = (_by_channel(np.atleast_2d(side)) for side in (expected, actual))
    channels, rows, layers, height, width = wanted.shape
    is_map = min(height, width) >= _LEAST_SIDE
    places = max(_LOOKED_AT // (channels * rows * layers), 1)
    down = thinned(height, max(int(places**0.5), 1) if is_map else places)
    across = thinned(width, max(places // len(range(height)[down]), 1))
    wanted, found = (side[..., down, across].astype(np.float64) for side in (wanted, found))
    grids: Dict[str, Optional[Any]] = {"row": np.arange(rows)[:, None, None, None] if rows > 1 else None}
    if is_map:
        grids.update(x=centres(width)[across], y=centres(height)[down, None])
    flat = {key: None if x is None else np.broadcast_to(x, wanted.shape[1:]).ravel() for key, x in grids.items()}
    return _Sample(wanted.reshape(channels, -1), (found - wanted).reshape(channels, -1), flat)


def _by_channel(values: Any) -> Any:
    """As (channels, rows, layers, height, width). What is no map has a height of 1."""
    sides = values.shape[1:]
    is_plain_map = len(sides) == 2 and min(sides) >= _LEAST_SIDE * 2 and max(sides) <= 4 * min(sides)
    if is_plain_map or (len(sides) == 1 and sides[0] > _MOST_CHANNELS):
        values = values[:, None]
    values = np.moveaxis(values, channel_axes(values.shape)[0] if values.shape[1] > 1 else 1, 0)
    if values.ndim < 4:
        return values.reshape(*values.shape[:2], 1, 1, -1)
    return values.reshape(*values.shape[:2], -1, *values.shape[-2:])
