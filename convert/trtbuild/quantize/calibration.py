"""Measures each tensor to be quantized on samples that stream past one at a time, and finds its range in four ways."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import Error
from ..graph.constants import Array
from ..graph.session import Session
from . import equalize, layers
from .scheme import Scheme

Feeds = Callable[[], Iterable[Mapping[str, Array]]]

# A float's top 16 bits, less the sign, are a histogram's bin: under 1% wide, with no range to know beforehand.
_BINS = 1 << 15
_FIRST_INFINITE = 0x7F80
_TOPS = ((np.arange(_FIRST_INFINITE, dtype=np.uint32) << 16) | 0xFFFF).view(np.float32).astype(np.float64)
_PERCENTILE = 0.9999
_STEPS = 127
_FINE_BINS = 2048
_MOST_ROWS = 8  # more are tokens or windows, and not samples
_MOST_WIDENING = 4.0  # two bits: a tensor that would lose more to a shared scale keeps its own


def calibrate(load: Callable[[], gs.Graph], scheme: Scheme, feeds: Feeds, method: str, batch: int = 1) -> None:
    """Fills in the scheme's factors and ranges. Each feed has `batch` samples."""
    names = list(dict.fromkeys(tensor for site in scheme.sites for tensor in site.tensors))
    graph = load()
    session = Session(load(), also=names, fast=True)
    readers = _readers(graph, scheme) if scheme.precision == "int8" else {}
    headroom = _equalize(graph, scheme, readers, map(session.run, feeds()), batch) if readers else {}
    counts = {name: np.zeros(_BINS, np.int64) for name in names}
    for found in map(session.run, feeds()):
        for name in names:
            x = found[name]
            if name in scheme.factors:
                x = x * equalize.along_channels(readers[name][0], scheme.factors[name])
            halves = np.bincount(np.ascontiguousarray(x).reshape(-1).view(np.uint16)[1::2], minlength=2 * _BINS)
            counts[name] += halves[:_BINS] + halves[_BINS:]
            if counts[name][_FIRST_INFINITE:].any():
                raise Error(f"'{name}' holds NaN or infinity on the calibration samples", fix="check them, and `image`")
    for name, count in counts.items():
        scheme.limits[name] = {
            each: top * headroom.get(name, 1) for each, top in _limits(count[:_FIRST_INFINITE]).items()
        }
    scheme.calibrators = dict.fromkeys(names, method)
    scheme.groups = [part for group in scheme.groups for part in _share(scheme, group, method) if len(part) > 1]


def _readers(graph: gs.Graph, scheme: Scheme) -> dict[str, list[gs.Node]]:
    """Of each tensor that can be equalised: only weights multiply it, along one axis."""
    nodes = {layers.key(node): node for node in layers.all_layers(graph) if layers.has_weights(node)}
    found: dict[str, list[str]] = {}
    for node, _, tensor in (read for site in scheme.sites for read in site.reads):
        found.setdefault(tensor, []).append(node)
    plain = {x: [nodes[n] for n in names] for x, names in found.items() if set(names) <= nodes.keys()}
    return {x: each for x, each in plain.items() if len(set(map(layers.channel_axis, each))) == 1}


def _equalize(
    graph: gs.Graph,
    scheme: Scheme,
    readers: Mapping[str, list[gs.Node]],
    runs: Iterable[Mapping[str, Array]],
    batch: int,
) -> dict[str, float]:
    """Returns the headroom that each equalised tensor needs."""
    peaks: dict[str, list[Array]] = {name: [] for name in readers}
    powers: dict[str, Array | float] = dict.fromkeys(readers, 0.0)
    count = 0
    for found in runs:
        count += 1
        for name, (reader, *_) in readers.items():
            x = np.moveaxis(np.atleast_2d(found[name]), layers.channel_axis(reader), 1)
            x = x.reshape(*x.shape[:2], -1)
            powers[name] += np.einsum("nci,nci->c", x, x) / x[:, 0].size
            peaks[name] += _peaks(x, batch)
    costly = {y.name for y in graph.outputs} | {name for group in scheme.groups for name in group}
    headroom = {}
    for name in (name for name in readers if np.isfinite(powers[name]).all()):
        power = np.asarray(powers[name]) / count
        if chosen := equalize.choose(readers[name], np.array(peaks[name]), power, may_fold=name not in costly):
            scheme.factors[name], headroom[name] = chosen
            scheme.unfolded += [] if equalize.folds(readers[name]) else [name]
    scheme.groups = [[name for name in group if name not in scheme.factors] for group in scheme.groups]
    return headroom


def _peaks(x: Array, batch: int) -> list[Array]:
    """Each sample's largest magnitude by channel, from (rows, channels, places)."""

    def distinct(rows: Iterable[Array]) -> list[Array]:  # a sample may be repeated to fill a batch
        return list({row.tobytes(): row for row in rows}.values())

    by_sample = map(distinct, np.split(np.maximum(x.max(2), -x.min(2)), 1 if len(x) % batch else batch))
    return distinct(row for rows in by_sample for row in (rows if len(rows) <= _MOST_ROWS else [np.max(rows, 0)]))


def _share(scheme: Scheme, group: list[str], method: str) -> list[list[str]]:
    """Gives the members of a group the widest of their ranges, in as few parts as their widths allow."""
    parts: list[list[str]] = []
    for name in sorted(group, key=scheme.limit, reverse=True):
        if not parts or scheme.limit(name) * _MOST_WIDENING < scheme.limit(parts[-1][0]):
            parts.append([])
        parts[-1].append(name)
    for part in parts:
        widest = {each: max(scheme.limits[name][each] for name in part) for each in scheme.limits[part[0]]}
        scheme.limits.update(dict.fromkeys(part, widest))
    return parts


def _limits(counts: Array) -> dict[str, float]:
    """By calibrator, from a histogram of magnitudes."""
    used = np.flatnonzero(counts[1:]) + 1  # zero is exact at any scale
    values, weights = (_TOPS[used], counts[used]) if used.size else (np.ones(1), np.ones(1))
    return {
        "mse": _least_error(values, weights),
        "max": float(values[-1]),
        "percentile": float(values[np.searchsorted(weights.cumsum(), _PERCENTILE * weights.sum())]),
        "entropy": _least_divergence(values, weights),
    }


def _least_error(values: Array, weights: Array) -> float:
    tried = values[-1] * np.geomspace(1 / 32, 1, 81)[:, None]
    steps = tried / _STEPS
    errors = (np.minimum(np.round(values / steps) * steps, tried) - values) ** 2 @ weights
    return float(tried[errors.argmin(), 0])


def _least_divergence(values: Array, weights: Array) -> float:
    """The range at which the rounded values' distribution is nearest to the clipped one, by Kullback and Leibler."""
    edges = np.linspace(0, values[-1], _FINE_BINS + 1)
    fine = np.diff(np.interp(edges, [0, *values], [0, *weights.cumsum()])) + 1e-9

    def divergence(width: int) -> float:
        end = width * (_STEPS + 1)
        clipped = fine[:end].copy()
        rounded = np.repeat(fine[:end].reshape(-1, width).mean(1), width)
        clipped[-1] += fine[end:].sum()
        clipped = clipped / clipped.sum()
        rounded = rounded / rounded.sum()
        return float(clipped @ np.log(clipped / rounded))

    return float(edges[min(range(2, _FINE_BINS // (_STEPS + 1) + 1), key=divergence) * (_STEPS + 1)])
