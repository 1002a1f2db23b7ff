"""Layers that read earlier layers: routes, shortcuts and attention."""

import functools
from dataclasses import replace

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array, deferred
from .activations import activate
from .cfg import Section
from .network import Feature, Network

_RESIDUAL_GAIN = 0.25  # for untrained weights: dozens of full-strength shortcuts would overflow FP16


def route(net: Network, section: Section) -> Feature:
    sources = net.referenced(section, "layers")
    groups = section.integer("groups", 1)
    group = section.integer("group_id", 0, minimum=0)
    if group >= groups:
        raise section.error(f"group_id={group} must be below groups={groups}", "count groups from 0", "group_id")
    parts = []
    for x in sources:
        if (x.height, x.width) != (sources[0].height, sources[0].width):
            raise net.mismatch(section, "layers", sources[0], x)
        if x.channels % groups:
            raise section.error(f"groups={groups} does not divide {x.channels} channels", "correct groups", "groups")
        share = x.channels // groups
        parts.append(net.ops.slice(x.tensor, 1, group * share, (group + 1) * share) if groups > 1 else x.tensor)
    y = net.ops("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    return replace(sources[0], tensor=y, channels=sum(x.channels for x in sources) // groups)


def shortcut(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    net.reseed_previous("weights", lambda span: (span[0] * _RESIDUAL_GAIN, span[1] * _RESIDUAL_GAIN))
    terms = [x.tensor, *(_fit(net, section, other, x) for other in net.referenced(section, "from"))]
    terms = _weigh(net, section, terms, x.channels)
    for index, key in enumerate(("alpha", "beta")):
        if section.number(key, 1) != 1:
            terms[index] = net.ops("Mul", terms[index], section.number(key, 1))
    total = functools.reduce(lambda left, right: net.ops("Add", left, right), terms)
    return replace(x, tensor=activate(net.ops, section, total))


def _fit(net: Network, section: Section, other: Feature, x: Feature) -> gs.Tensor:
    """Darknet adds the channels that both maps have, and every n-th cell of a map that is n times as large."""
    y = other.tensor
    if (other.height, other.width) != (x.height, x.width):
        step = other.width // x.width
        if step < 2 or other.height // x.height != step:
            raise net.mismatch(section, "from", x, other)
        y = net.ops.slice(net.ops.slice(y, 2, 0, x.height * step, step), 3, 0, x.width * step, step)
    if other.channels > x.channels:
        return net.ops.slice(y, 1, 0, x.channels)
    if other.channels < x.channels:
        return net.ops.pad_end(y, [0, x.channels - other.channels, 0, 0])
    return y


def _weigh(net: Network, section: Section, terms: list[gs.Tensor], channels: int) -> list[gs.Tensor]:
    kind = section.choice("weights_type", "none", ("none", "per_feature", "per_layer", "per_channel"))
    normalization = section.choice("weights_normalization", "none", ("none", "relu", "avg_relu", "softmax"))
    if kind == "none":
        return terms
    width = channels if kind == "per_channel" else 1
    block = net.claim(section, "shortcut weights", len(terms) * width, (0.3, 0.7))

    def make(index: int) -> Array:
        values = net.weights.read(block).reshape(len(terms), width)
        if normalization != "none":
            values = np.exp(values - values.max(0)) if normalization == "softmax" else np.maximum(values, 0)
            values = values / (values.sum(0) + np.float32(1e-4))
        return np.asarray(values[index])

    shape = (1, width, 1, 1)
    return [
        net.ops("Mul", term, deferred(net.ops.name("weights"), shape, np.float32, functools.partial(make, index)))
        for index, term in enumerate(terms)
    ]


def scale_channels(net: Network, section: Section) -> Feature:
    spatial = section.flag("scale_wh")
    other = net.referenced(section, "from")[0]
    return _multiply(net, section, other, (1, other.height, other.width) if spatial else (other.channels, 1, 1))


def sam(net: Network, section: Section) -> Feature:
    other = net.referenced(section, "from")[0]
    return _multiply(net, section, other, (other.channels, other.height, other.width))


def _multiply(net: Network, section: Section, other: Feature, needed: tuple[int, int, int]) -> Feature:
    x = net.previous(section)
    if (x.channels, x.height, x.width) != needed:
        raise net.mismatch(section, "from", x, other)
    return replace(other, tensor=activate(net.ops, section, net.ops("Mul", other.tensor, x.tensor)))
