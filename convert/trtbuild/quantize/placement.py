"""Finds where Q/DQ pairs go so that TensorRT fuses them, and which tensors should share a scale.

A pair stands before a layer, so none parts a convolution from its normalization, its activation or its residual Add.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import onnx_graphsurgeon as gs

from ..graph.walk import downstream
from . import cost, layers
from .layers import Shapes, key, title
from .scheme import Scheme, Site

_ACTIVATIONS = ("Relu", "LeakyRelu", "PRelu", "Clip", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Softplus", "Mish")
_AVERAGING = ("AveragePool", "GlobalAveragePool", "Resize", "LayerNormalization")
_WITHIN_ATTENTION = ("Softmax", "Div", "Mul", "Add", "Sub", "Where", "Cast", "Identity")
_FUSION_GAIN = 0.25  # of the layer that can then write INT8, where it would write floats


def moves_values(node: gs.Node) -> bool:
    """Whether quantizing before it is the same as quantizing after it."""
    is_nearest = node.op == "Resize" and node.attrs.get("mode", "nearest") == "nearest"
    return is_nearest or (node.op in ("Concat", "MaxPool", "Split", "Slice") and not node.domain)


def data_inputs(node: gs.Node) -> Sequence[gs.Tensor]:
    return list(node.inputs) if node.op == "Concat" else [node.inputs[0]]


def place(graph: gs.Graph, shapes: Shapes, precision: str, kept: Collection[str], batch: int) -> tuple[Scheme, bool]:
    """A scheme with no ranges yet, and whether its layers should run faster than in FP16. `kept` has nodes' keys."""
    every = layers.all_layers(graph)
    data = downstream(graph, [x.name for x in graph.inputs])
    late = downstream(graph, map(key, every))
    able = [
        node
        for node in every
        if key(node) not in kept and node.inputs[0].name in data and layers.can_quantize(node, shapes, precision)
    ]
    faster = [n for n in able if layers.is_faster(n, shapes, batch=batch, is_first=n.inputs[0].name not in late)]
    sites = _with_sources(graph, list(_layer_sites(faster or able, shapes, batch)))
    sites += _fusing_sites(graph, sites, kept, precision)
    return Scheme(precision, sites, layers.multiply_adds(every, shapes), _groups(graph, sites)), bool(faster)


def _joined(links: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """For each name, all that are linked to it, however indirectly. They get one and the same list."""
    sets: dict[str, list[str]] = {}
    for names in links:
        parts = {id(part): part for part in (sets.setdefault(name, [name]) for name in names)}
        largest, *others = sorted(parts.values(), key=len, reverse=True)
        for other in others:
            largest += other
            sets.update(dict.fromkeys(other, largest))
    return sets


def _layer_sites(nodes: Sequence[gs.Node], shapes: Shapes, batch: int) -> Iterator[Site]:
    """A producer writes one format, so its readers go together. So do attention's two products, one kernel."""

    def operands(node: gs.Node) -> list[str]:
        return [x.name for x in node.inputs[: 1 if layers.has_weights(node) else 2]]

    sets = _joined([*operands(node), *_attended(node)] for node in nodes)
    together: dict[int, list[gs.Node]] = {}
    for node in nodes:
        together.setdefault(id(sets[node.inputs[0].name]), []).append(node)
    for group in together.values():
        reads = [(key(node), index, name) for node in group for index, name in enumerate(operands(node))]
        macs = layers.multiply_adds(group, shapes)
        gain = cost.kernel_gain(group, shapes, batch)
        values = batch * sum(math.prod(shapes[name]) for name in {name for _, _, name in reads})
        yield Site(key(group[0]), reads, list(map(title, group)), macs, gain, values=values)


def _with_sources(graph: gs.Graph, sites: Sequence[Site]) -> list[Site]:
    """What a site has quantized counts as its own from there on, as on a residual block's skip path."""
    site_of = {node: site.name for site in sites for node, _, _ in site.reads}
    reading = {tensor: site.name for site in sites for tensor in site.tensors}
    products = set(map(key, layers.all_layers(graph)))
    made_by = {x.name: {cost.FLOATS} for x in graph.inputs}
    for node in graph.nodes:
        inputs = [{reading[x.name]} if x.name in reading else made_by.get(x.name, set()) for x in node.inputs]
        own = {site_of.get(key(node), cost.FLOATS)} if key(node) in products else set().union(*inputs)
        made_by.update((y.name, own) for y in node.outputs)
    found = [set().union(*(made_by.get(tensor, set()) for tensor in site.tensors)) - {site.name} for site in sites]
    return [replace(site, sources=sorted(names)) for site, names in zip(sites, found, strict=True)]


def _attended(node: gs.Node) -> list[str]:
    """The tensor that the second product of an attention reads, if this is the first."""
    y = node.outputs[0]
    while not layers.has_weights(node) and len(y.outputs) == 1 and y.outputs[0].op in _WITHIN_ATTENTION:
        y = y.outputs[0].outputs[0]
    return [] if y is node.outputs[0] else [y.name]


def _convolution_of(x: gs.Tensor, site_of: dict[str, Site]) -> tuple[gs.Node | None, bool]:
    """The quantized convolution whose kernel can also compute `x`, and whether no activation lies between."""
    is_linear = True
    while x.inputs and (node := x.inputs[0]).op not in layers.CONVOLUTIONS:
        if node.op == "Mul":  # x times a function of x, as in SiLU, Mish and hard swish
            first, second = map(_before_activations, node.inputs)
            if first is not second:
                return None, False
            x = first
            is_linear = False
        elif node.op in (*_ACTIVATIONS, "BatchNormalization"):
            x = node.inputs[0]
            is_linear = is_linear and node.op == "BatchNormalization"
        else:
            return None, False
    return (x.inputs[0] if x.name in site_of else None), is_linear


def _before_activations(x: gs.Tensor) -> gs.Tensor:
    while x.inputs and x.inputs[0].op in _ACTIVATIONS:
        x = x.inputs[0].inputs[0]
    return x


def _fusing_sites(graph: gs.Graph, sites: Sequence[Site], kept: Collection[str], precision: str) -> Iterator[Site]:
    """The skip input of a residual Add, and the input of what averages a convolution's result.

    An Add after an activation does not fuse. With both inputs quantized, the activation still does.
    """
    site_of = {node: site for site in sites for node, _, _ in site.reads}
    reading = {tensor: site for site in sites for tensor in site.tensors}
    depth: dict[str, int] = {}
    sums: dict[str, Site] = {}  # by the Add's output

    def fusing(node: gs.Node, indices: Sequence[int], host: Site) -> Site:
        reads = [(key(node), index, node.inputs[index].name) for index in indices]
        needs = [host.name, *(reading[name].name for _, _, name in reads if name in reading)]
        gain = host.gain * (_FUSION_GAIN if host.nodes else 1)
        return Site(key(node), reads, [], 0, gain, needs)

    for node in graph.nodes:
        deepest = max((depth.get(x.name, 0) for x in node.inputs), default=0)
        depth.update((y.name, deepest + (node.op in layers.CONVOLUTIONS)) for y in node.outputs)
        if key(node) in kept or node.domain:
            continue
        if node.op == "Add" and _is_residual(node):
            for index in sorted((0, 1), key=lambda at: -depth.get(node.inputs[at].name, 0)):
                branch = node.inputs[index]
                skip = node.inputs[1 - index]
                conv, is_linear = _convolution_of(branch, site_of)
                if conv is not None and len(branch.outputs) == 1 and (is_linear or skip.name in reading):
                    sums[key(node)] = fusing(node, [1 - index] if is_linear else [0, 1], site_of[key(conv)])
                    yield sums[key(node)]
                    break
        elif node.op in _AVERAGING and precision == "int8" and not moves_values(node):
            x = node.inputs[0]
            conv = _convolution_of(x, site_of)[0]
            host = sums.get(_before_activations(x).name) if conv is None else site_of[key(conv)]
            if host and (x.name in reading or len(x.outputs) == 1):
                yield fusing(node, [0], host)


def _is_residual(node: gs.Node) -> bool:
    first, second = node.inputs
    if first is second or isinstance(first, gs.Constant) or isinstance(second, gs.Constant):
        return False
    if first.shape is None or second.shape is None:
        return True
    return [size == 1 for size in first.shape[1:]] == [size == 1 for size in second.shape[1:]]


def _groups(graph: gs.Graph, sites: Sequence[Site]) -> list[list[str]]:
    """Quantized tensors that hold the same values. With different scales, TensorRT would copy and round them again."""
    quantized = {tensor for site in sites for tensor in site.tensors}
    reached = set(quantized)
    links = []
    for node in reversed(graph.nodes):
        if moves_values(node) and (outputs := [y.name for y in node.outputs if y.name in reached]):
            links.append([*outputs, *(x.name for x in data_inputs(node) if not isinstance(x, gs.Constant))])
            reached.update(links[-1])
    sets = {id(names): [name for name in names if name in quantized] for names in _joined(links).values()}
    return [names for names in sets.values() if len(names) > 1]
