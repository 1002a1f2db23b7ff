"""Chooses the range of each tensor to be quantized, from samples that stream past one at a time."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import Error
from ..graph.constants import Array
from ..graph.session import Session

# A float's top 16 bits, less the sign, are a histogram's bin: under 1% wide, with no range to know beforehand.
_BINS = 1 << 15
_FIRST_INFINITE = 0x7F80
_TOPS = ((np.arange(_FIRST_INFINITE, dtype=np.uint32) << 16) | 0xFFFF).view(np.float32).astype(np.float64)
_PERCENTILE = 0.9999
_INT8_STEPS = 127


def calibrate(
    graph: gs.Graph, names: Sequence[str], feeds: Iterable[Mapping[str, Array]], method: str
) -> dict[str, float]:
    """Takes over `graph`."""
    session = Session(graph, also=names)
    counts = {name: np.zeros(_BINS, np.int64) for name in names}
    for feed in feeds:
        found = session.run(feed)
        for name in names:
            bins = (np.ascontiguousarray(found[name]).view(np.uint32) >> 16) & (_BINS - 1)
            counts[name] += np.bincount(bins.ravel(), minlength=_BINS)
            if counts[name][_FIRST_INFINITE:].any():
                raise Error(f"'{name}' holds NaN or infinity on the calibration samples", fix="check them, and `image`")
    return {name: _limit(count[:_FIRST_INFINITE], method) for name, count in counts.items()}


def _limit(counts: Array, method: str) -> float:
    used = np.flatnonzero(counts[1:]) + 1  # zero is exact at any scale
    if not used.size:
        return 1.0
    values, weights = _TOPS[used], counts[used]
    if method == "max":
        return float(values[-1])
    if method == "percentile":
        return float(values[np.searchsorted(weights.cumsum(), _PERCENTILE * weights.sum())])
    limits = values[-1] * np.geomspace(1 / 32, 1, 81)[:, None]
    steps = limits / _INT8_STEPS
    errors = (np.minimum(np.round(values / steps) * steps, limits) - values) ** 2 @ weights
    return float(limits[errors.argmin(), 0])
