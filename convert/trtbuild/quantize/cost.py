"""What quantizing a layer saves, and what it costs around it, where nothing has been timed.

A kernel takes as long as its arithmetic or its memory traffic, whichever is longer, plus its launch. The rates are
about those of an Orin. They only rank layers, and `precision: auto` times the result.
"""

import math
from collections.abc import Collection, Iterable

import onnx_graphsurgeon as gs

from . import layers
from .layers import Shapes
from .scheme import Scheme, Site

LAUNCH_US = 3.0
FLOATS = ""  # among a site's sources: an input, or a layer that is never quantized

_MACS_A_US = 1e7  # in FP16, and twice that in 8 bits
_BYTES_A_US = 1.5e5
_ROUNDING_BYTES = 3  # for each value: it reads FP16 and writes 8 bits
_EQUALIZING_BYTES = 4  # likewise, and the layer before it has to write FP16


def kernel_gain(nodes: Iterable[gs.Node], shapes: Shapes, batch: int) -> float:
    """The microseconds by which their own kernels are faster in 8 bits, which halve both arithmetic and traffic."""
    total = 0.0
    for node in nodes:
        x, weights, y = (math.prod(shapes[tensor.name]) for tensor in (*node.inputs[:2], node.outputs[0]))
        values = batch * (x + y) + weights * (1 if layers.has_weights(node) else batch)
        total += max(batch * layers.multiply_adds([node], shapes) / _MACS_A_US, 2 * values / _BYTES_A_US) / 2
    return total


class Costs:
    """The time of a model with some of a scheme's sites quantized, less its time in FP16."""

    def __init__(self, scheme: Scheme) -> None:
        self._sites = {site.name: site for site in scheme.sites}
        self._unfolded = set(scheme.unfolded)
        self.neighbours: dict[str, list[Site]] = {name: [] for name in self._sites}  # whose borders each one decides
        for site in scheme.sites:
            for name in filter(None, site.sources):
                self.neighbours[name].append(site)

    def total(self, quantized: Collection[str]) -> float:
        return sum(self._of(site, quantized) for site in self._sites.values())

    def of_leaving(self, site: Site, quantized: set[str]) -> float:
        """How much slower the model gets if this site goes back to FP16. Below 0, it gets faster."""
        touched = [site, *self.neighbours[site.name]]
        before = sum(self._of(each, quantized) for each in touched)
        quantized.remove(site.name)
        after = sum(self._of(each, quantized) for each in touched)
        quantized.add(site.name)
        return after - before

    def _of(self, site: Site, quantized: Collection[str]) -> float:
        """Its kernels, and the border at its input."""
        sources = [name in quantized for name in site.sources]
        if site.name not in quantized:
            return site.values / _BYTES_A_US if any(sources) else 0.0  # they write FP16 for it
        if not self._unfolded.isdisjoint(site.tensors):
            return LAUNCH_US + _EQUALIZING_BYTES * site.values / _BYTES_A_US - site.gain
        return (0.0 if all(sources) else LAUNCH_US + _ROUNDING_BYTES * site.values / _BYTES_A_US) - site.gain
