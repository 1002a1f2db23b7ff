"""Keeps TensorRT from fusing a computation into each of its many readers."""

import contextlib

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.constants import Array
from ..graph.ops import Ops, redirect
from . import rewriting
from .rewriting import Inapplicable, given, require, values

_NOT_UNROLLED = 8  # a shorter reduction may become part of the next kernel
_CANDIDATES_RANK = 3


def computed_once(ops: Ops, x: gs.Variable, rank: int) -> gs.Variable:
    """The same values, as the result of a reduction, at which TensorRT ends a kernel."""
    return ops.reduce("ReduceMax", ops("Sub", ops.along("Unsqueeze", x, [rank]), _steps(rank)), [rank])


def once_for_all_pairs(ops: Ops, candidates: gs.Variable) -> gs.Variable:
    """For the (N, size, width) that NMS compares, whose decoding would else be fused into every pair."""
    return computed_once(ops, candidates, _CANDIDATES_RANK)


def drop_once_for_all_pairs(graph: gs.Graph) -> bool:
    """Undoes `once_for_all_pairs`, on which TensorRT 8.5's builder crashes. Returns whether there was one."""
    ends = [node for node in graph.nodes if node.op == "ReduceMax" and node.outputs[0] not in graph.outputs]
    is_dropped = False
    for end in ends:
        with contextlib.suppress(Inapplicable):
            redirect(end.outputs[0], _passed_on(graph, end))
            is_dropped = True
    if is_dropped:
        graph.cleanup()
    return is_dropped


def _steps(rank: int) -> Array:
    return np.arange(_NOT_UNROLLED).reshape(*[1] * rank, -1)


def _passed_on(graph: gs.Graph, end: gs.Node) -> gs.Tensor:
    """What `once_for_all_pairs` was given, if it ends in that node."""
    steps = _source(end, "Sub")
    start = _source(steps, "Unsqueeze")
    require(np.array_equal(values(steps.inputs[1]), _steps(_CANDIDATES_RANK)) and not end.attrs.get("keepdims", 1))
    for node in (start, end):
        require(list(node.attrs.get("axes") or values(given(node, 1))) == [_CANDIDATES_RANK])
    types.infer(graph)
    require(rewriting.rank(start.inputs[0]) == _CANDIDATES_RANK)
    return start.inputs[0]


def _source(node: gs.Node, op: str) -> gs.Node:
    sources = node.inputs[0].inputs
    require(sources and sources[0].op == op)
    return sources[0]
