"""Completes the scales of the Q/DQ pairs. A DLA layer runs in INT8 only if all that it reads and writes has one."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import onnx_graphsurgeon as gs

from ..graph.constants import Array
from ..graph.ops import Ops
from ..graph.session import Session

WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")

_MOVING = ("MaxPool", "Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Split")


def _keeps_grid(node: gs.Node) -> bool:
    """Whether rounding before it is the same as rounding after it."""
    is_nearest = node.op in ("Resize", "Upsample") and node.attrs.get("mode", "nearest") == "nearest"
    return is_nearest or node.op in (*_MOVING, "Relu", "Concat")


def carry(nodes: list[gs.Node], data: Collection[str], scales: dict[str, float], outputs: Collection[str]) -> None:
    """Back to the tensors that end up rounded anyway, then on from those that are. The outputs stay unrounded."""
    for node in reversed(nodes):
        if (_keeps_grid(node) or node.op == "Clip") and all(y.name in scales for y in node.outputs):
            for x in node.inputs:
                if x.name in data and x.name not in outputs and len(x.outputs) == 1:
                    scales.setdefault(x.name, max(scales[y.name] for y in node.outputs))
    for node in nodes:
        read = [x.name for x in node.inputs if x.name in data]
        if _keeps_grid(node) and read and all(name in scales for name in read):
            for y in node.outputs:
                if y.name not in outputs:
                    scales.setdefault(y.name, max(scales[name] for name in read))


def gaps(
    nodes: list[gs.Node], quantized: Collection[str], scales: Collection[str], outputs: Collection[str]
) -> set[str]:
    """The tensors with no scale between a quantized layer and the next scale, such as those inside a SiLU."""
    after: set[str] = set()
    for node in nodes:
        is_between = node.op not in WEIGHTED and any(x.name in after or x.name in scales for x in node.inputs)
        if node.name in quantized or is_between:
            after.update(y.name for y in node.outputs)
    before = set(scales)
    for node in reversed(nodes):
        if node.op not in WEIGHTED and any(y.name in before for y in node.outputs):
            before.update(x.name for x in node.inputs)
    return (after & before) - {*scales, *outputs}


def measure(graph: gs.Graph, names: list[str], feeds: Iterable[Mapping[str, Array]]) -> dict[str, float]:
    """Scales that clip nothing on these samples."""
    peaks = dict.fromkeys(names, 0.0)
    for answer in map(Session(graph, also=names).run, feeds):
        peaks = {name: max(peak, float(np.abs(answer[name]).max(initial=0))) for name, peak in peaks.items()}
    return {name: peak / 127 for name, peak in peaks.items() if 0 < peak < np.inf}


def simulate(graph: gs.Graph, scales: Mapping[str, float]) -> gs.Graph:
    """Rounds every tensor that has a scale, for all of its readers, as a build from the cache may."""
    ops = Ops(graph, "rounding")
    tensors = graph.tensors()
    for name, scale in scales.items():
        x = tensors[name]
        readers = list(tensors[name].outputs)
        step = ops.constant(scale)
        zero = ops.constant(0, np.int8)
        y = ops("DequantizeLinear", ops("QuantizeLinear", x, step, zero), step, zero)
        for reader in readers:
            reader.inputs = [y if each is x else each for each in reader.inputs]
    return graph.toposort()
