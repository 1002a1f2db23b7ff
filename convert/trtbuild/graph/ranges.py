"""Measures the largest magnitude that each FP32 tensor of a graph takes on sample inputs."""

from collections.abc import Iterable, Mapping

import numpy as np
import onnx_graphsurgeon as gs

from . import types
from .constants import Array
from .ops import Ops
from .session import Session


def measure_ranges(graph: gs.Graph, feeds: Iterable[Mapping[str, Array]]) -> dict[str, float]:
    """Takes over `graph`. Only one number per tensor leaves a run, so memory does not grow with the samples."""
    types.infer(graph)
    ops = Ops(graph, "range")
    probes: dict[str, str] = {}

    def probe(tensors: Iterable[gs.Tensor]) -> None:
        for tensor in tensors:
            if tensor.dtype is not None and tensor.dtype == np.float32:
                probes[tensor.name] = ops("ReduceMax", ops("Abs", tensor), keepdims=0).name

    nodes = list(graph.nodes)
    graph.nodes = []
    probe(graph.inputs)
    for node in nodes:
        graph.nodes.append(node)
        probe(list(node.outputs))
    session = Session(graph, also=list(probes.values()))
    ranges = dict.fromkeys(probes, 0.0)
    for feed in feeds:
        found = session.run(feed)
        ranges = {name: max(ranges[name], float(found[probe])) for name, probe in probes.items()}
    return ranges
