"""What the stages share about precision: the nodes that a recipe keeps, and a quantized graph's steps."""

from collections.abc import Sequence

import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..board.base.text import did_you_mean
from ..graph.ops import matching_nodes
from ..passes.fp16 import SUFFIX
from ..passes.opset import convert_opset
from ..quantize import forms, layers, pairs
from ..quantize.scheme import Scheme
from ..recipe.mistake import Mistake
from ..store.journal import warn
from .graph import Quantization


def kept_nodes(graph: gs.Graph, keep_fp32: Sequence[str], keep_fp16: Sequence[str]) -> set[str]:
    """The keys of the nodes that are not to be quantized."""
    kept: set[str] = set()
    for section, patterns in (("keep_fp32", keep_fp32), ("keep_fp16", keep_fp16)):
        for index, pattern in enumerate(patterns):
            if not (nodes := matching_nodes(graph, pattern)):
                names = [name for node in graph.nodes for name in (node.name, node.op)]
                raise Mistake((section, index), f"'{pattern}' matches no node{did_you_mean(pattern, names)}")
            kept.update(map(layers.key, nodes))
    return kept


def add_pairs(graph: gs.Graph, quantization: Quantization, kept: set[str]) -> Json:
    """Returns what the manifest says of them."""
    scheme = Scheme.load(quantization.scheme.path)
    there = {layers.key(node) for node in graph.nodes} - kept  # a plugin may have taken a layer's place
    gone = [site.name for site in scheme.sites if any(node not in there for node, _, _ in site.reads)]
    sites = scheme.without({*quantization.left_out, *gone})
    pairs.quantize(graph, scheme, sites, kept)
    share = round(sum(site.macs for site in sites) / max(scheme.macs, 1), 4)
    return {"quantized_nodes": sum(len(site.nodes) for site in sites), "quantization": {"share": share}}


def own_pairs(graph: gs.Graph, shapes: layers.Shapes | None) -> Json:
    """The same of a model that came quantized. `shapes` is None if it cannot run here."""
    every = layers.all_layers(graph)
    low = [node for node in every if all(map(layers.is_dequantized, node.inputs[:2]))]
    share = (
        round(layers.multiply_adds(low, shapes) / max(layers.multiply_adds(every, shapes), 1), 4) if shapes else None
    )
    return {"quantized_nodes": len(low), "quantization": {"share": share, "scales": "the model's own"}}


def adapt_qdq(graph: gs.Graph, *, is_strongly_typed: bool, is_for_dla: bool = False) -> bool:
    """Puts FP16 and products around the pairs as that kind of builder takes them. Returns whether the graph changed."""
    has_casts = forms.has_casts_at_pairs(graph)
    if not is_strongly_typed:
        if has_casts:
            forms.to_weakly_typed(graph, SUFFIX)
        return (not is_for_dla and forms.keep_products_pointwise(graph)) or has_casts  # a DLA gets no pairs
    if not has_casts:
        return False
    if graph.opset < forms.HALF_OPSET and (cause := convert_opset(graph, forms.HALF_OPSET)):
        warn(f"casts will slow the quantized layers down: export the model with opset {forms.HALF_OPSET} ({cause})")
        return False
    forms.to_strongly_typed(graph)
    return True
