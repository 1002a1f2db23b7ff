"""Computes ahead of time what depends only on small constants and known shapes. Weights are left to TensorRT."""

import onnx_graphsurgeon as gs

from ..graph import constants, types
from .lift_constants import lift_constants

_LARGEST_RESULT = 1 << 20  # bytes; an Expand of a scalar must not bloat the model


def fold_constants(graph: gs.Graph) -> None:
    lift_constants(graph)
    count = None
    while count != len(graph.nodes):  # each fold can make more shapes known
        count = len(graph.nodes)
        types.infer(graph)
        with constants.as_inputs(graph):
            graph.fold_constants(size_threshold=_LARGEST_RESULT, should_exclude_node=_is_not_constant)
        graph.cleanup().toposort()


def _is_not_constant(node: gs.Node) -> bool:
    return bool(node.op.startswith("Random") or node.op in ("Bernoulli", "Multinomial") or node.domain)
