"""Convolutions that read one tensor through the same window become one, and their results are slices of its result."""

from typing import ClassVar, NamedTuple

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import require
from .channelwise import Activation
from .convolution import Convolution, convolve
from .rewrite import Replacements, Rewrite, readers

_MOST_CHANNELS = 256  # of a layer whose weights are mostly zeros


class _Layer(NamedTuple):
    """Convolutions that run as one."""

    convs: list[Convolution]
    activation: Activation | None  # which they all have
    results: list[gs.Tensor]


def _layer(convs: list[Convolution]) -> _Layer:
    activations = [Activation(conv.y) for conv in convs]
    if all(each.formula == activations[0].formula for each in activations):
        return _Layer(convs, activations[0], [each.y for each in activations])
    return _Layer(convs, None, [conv.y for conv in convs])


def _convolutions_of(tensors: list[gs.Tensor]) -> list[Convolution]:
    return [conv for x in tensors for conv in map(Convolution.at, readers(x)) if conv]


class MergedSiblings(Rewrite):
    name = "merged siblings"
    goes_on: ClassVar[bool] = False

    def __init__(self, node: gs.Node) -> None:
        first = Convolution(node)
        siblings = [conv for conv in _convolutions_of([first.x]) if conv.window == first.window and conv.group == 1]
        require(len(siblings) > 1 and siblings[0].node is node)
        self.layers = [_layer(siblings)]
        while self.goes_on and (following := self._following(self.layers[-1])):
            self.layers.append(_layer(following))
        require(len(self.layers) > 1 or not self.goes_on)
        self.nodes = [conv.node for layer in self.layers for conv in layer.convs]
        for layer in self.layers:
            self.nodes += [each for conv in layer.convs if layer.activation for each in Activation(conv.y).nodes]

    @staticmethod
    def _following(layer: _Layer) -> list[Convolution]:
        convs = _convolutions_of(layer.results)
        if not convs or sum(conv.filters for conv in layer.convs) > _MOST_CHANNELS:
            return []
        windows = [conv.window for conv in convs]
        commonest = max(windows, key=windows.count)
        return [conv for conv in convs if conv.window == commonest]

    def build(self, ops: Ops) -> Replacements:
        first = self.layers[0].convs[0]
        x = first.x
        spans = {x.name: range(first.channels)}
        replacements: Replacements = []
        for layer in self.layers:
            channels = sum(map(len, spans.values()))
            parts = []
            for conv in layer.convs:
                span = spans[conv.x.name]
                parts.append(np.pad(conv.regrouped(), [(0, 0), (span.start, channels - span.stop), (0, 0), (0, 0)]))
            bias = np.concatenate([conv.bias() for conv in layer.convs])
            x = convolve(ops, x, np.concatenate(parts), bias, layer.convs[0].window, first.dtype)
            x = layer.activation.on(ops, x) if layer.activation else x
            spans = {}
            start = 0
            for conv, result in zip(layer.convs, layer.results, strict=True):
                spans[result.name] = range(start, start + conv.filters)
                replacements.append((result, ops.slice(x, 1, start, start + conv.filters) if layer.convs[1:] else x))
                start += conv.filters
        return replacements


class MergedBranches(MergedSiblings):
    """Goes on through the convolutions after them, whose weights become the blocks of one matrix."""

    name = "merged branches"
    goes_on = True
