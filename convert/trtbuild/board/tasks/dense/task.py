"""Depth, stereo and optical flow on a board. Needs NumPy."""

from typing import Any, Dict, Mapping, NamedTuple, Optional, Sequence

import numpy as np

from ...differences.tolerance import Tolerance
from ..base import Agreement, Arrays, BoardTask, View, first_row
from ..maps import packed
from .agreement import SameMaps
from .decoding import FLOW, UNITS, Decoder, lengths

LEVELS = 127  # of a record's maps, from zero to the map's `high`
UNKNOWN_LEVEL = -2 * LEVELS

_MOST_SAMPLED = 1 << 16  # pixels, for the percentiles


class DenseMap(NamedTuple):
    kind: str  # the name of the engine's output
    values: Any  # (rows, columns), or (rows, columns, 2) for a flow. NaN where the network did not see the pixel.
    # The 2nd, 50th and 98th percentiles of the values, or of a flow's lengths. 0 if there are none.
    low: float
    median: float
    high: float

    @property
    def unit(self) -> str:
        return UNITS[self.kind]


class DenseTask(BoardTask[DenseMap]):
    section = "dense"
    expectation = "the same map, at each range and in each region"

    def __init__(self, model: Mapping[str, Any]) -> None:
        super().__init__(model)
        self.decoder = Decoder(self.head)

    @property
    def final_outputs(self) -> Sequence[str]:
        return [self.decoder.kind] if self.decoding else []

    def results(self, outputs: Arrays, settings: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        results = dict(outputs)
        if not self.decoding:
            results[self.decoder.kind] = np.stack(list(map(self.decoder.decode, results.pop(self.head_outputs[0]))))
        return results

    def agreement(self, tolerance: Tolerance) -> Agreement:
        return SameMaps(self.decoder, self.results, tolerance)

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> DenseMap:
        kind = self.decoder.kind
        values = self.decoder.in_view(self.results(first_row(outputs))[kind][0], view)
        step = int((values.size / _MOST_SAMPLED) ** 0.5) + 1
        sampled = lengths(values[::step, ::step]) if kind == FLOW else values[::step, ::step]
        known = sampled[np.isfinite(sampled)]
        low, median, high = np.percentile(known, [2, 50, 98]).tolist() if known.size else [0.0] * 3
        return DenseMap(kind, values, low, median, high)

    def describe(self, found: DenseMap) -> Dict[str, Any]:
        height, width = found.values.shape[:2]
        return {"map": {"kind": found.kind, "unit": found.unit, "size": [width, height], **_percentiles(found)}}

    def to_record(self, found: DenseMap) -> Dict[str, Any]:
        values = np.atleast_3d(found.values)
        step = max(abs(found.low), abs(found.high), 1e-12) / LEVELS
        levels = np.where(np.isfinite(values), (values / step).round().clip(-LEVELS, LEVELS), UNKNOWN_LEVEL)
        channels = [packed(channel) for channel in levels.transpose(2, 0, 1)]
        return {"channels": channels, "step": step, **_percentiles(found)}


def _percentiles(found: DenseMap) -> Dict[str, float]:
    return {"low": found.low, "median": found.median, "high": found.high}


TASK = DenseTask
