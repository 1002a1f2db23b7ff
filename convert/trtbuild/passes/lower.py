"""Spells out operators that a TensorRT lacks in older ones that give the same result."""

import math
from collections.abc import Callable, Collection

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.ops import Ops


def _number(ops: Ops, node: gs.Node, value: float) -> gs.Constant:
    return ops.constant(value, node.inputs[0].dtype or np.float32)


def _gelu(ops: Ops, node: gs.Node) -> gs.Variable:
    x = node.inputs[0]
    if node.attrs.get("approximate") == "tanh":
        cubic = ops("Add", ops("Mul", ops("Mul", x, _number(ops, node, 0.044715)), x), _number(ops, node, 1))
        gate = ops("Tanh", ops("Mul", ops("Mul", x, _number(ops, node, math.sqrt(2 / math.pi))), cubic))
    else:
        gate = ops("Erf", ops("Mul", x, _number(ops, node, math.sqrt(0.5))))
    return ops("Mul", ops("Mul", x, _number(ops, node, 0.5)), ops("Add", gate, _number(ops, node, 1)))


def _layer_norm(ops: Ops, node: gs.Node) -> gs.Variable:
    """The statistics stay in FP32, as in the operator itself: squares overflow FP16 from 256 on."""
    x, scale, *bias = node.inputs
    axis = node.attrs.get("axis", -1)
    axes = list(range(axis, 0 if axis < 0 else len(x.shape)))
    wide = x if x.dtype == np.float32 else ops.cast(x, np.float32)
    centred = ops("Sub", wide, ops.reduce("ReduceMean", wide, axes, keep=True))
    variance = ops.reduce("ReduceMean", ops("Mul", centred, centred), axes, keep=True)
    y = ops("Div", centred, ops("Sqrt", ops("Add", variance, node.attrs.get("epsilon", 1e-5))))
    y = ops("Mul", y if wide is x else ops.cast(y, x.dtype), scale)
    return ops("Add", y, bias[0]) if bias and bias[0].name else y


LOWERINGS: dict[str, Callable[[Ops, gs.Node], gs.Variable]] = {
    "CastLike": lambda ops, node: ops.cast(node.inputs[0], node.inputs[1].dtype),
    # Erfc is no ONNX operator at all, but tf2onnx writes it for Keras's GELU.
    "Erfc": lambda ops, node: ops("Sub", _number(ops, node, 1), ops("Erf", node.inputs[0])),
    "Gelu": _gelu,
    "HardSwish": lambda ops, node: ops(
        "Mul", node.inputs[0], ops("HardSigmoid", node.inputs[0], alpha=1 / 6, beta=0.5)
    ),
    "IsNaN": lambda ops, node: ops("Not", ops("Equal", node.inputs[0], node.inputs[0])),
    "LayerNormalization": _layer_norm,
    "Mish": lambda ops, node: ops("Mul", node.inputs[0], ops("Tanh", ops("Softplus", node.inputs[0]))),
}


def lower(graph: gs.Graph, operators: Collection[str]) -> list[str]:
    """Returns the operators that it replaced."""
    wanted = {id(node): node for node in graph.nodes if node.op in operators and node.op in LOWERINGS}
    if any(x.dtype is None for node in wanted.values() for x in node.inputs if x.name):
        _infer_past_erfc(graph)
    lowered, outputs, ops = set(), {tensor.name for tensor in graph.outputs}, Ops(graph, "lowered")
    nodes, graph.nodes = graph.nodes, []  # filled in order, as sorting recurses once for each node out of place
    for node in nodes:
        if id(node) in wanted and _can_lower(node, outputs):
            result, replacement = node.outputs[0], LOWERINGS[node.op](ops, node)
            node.outputs, node.inputs = [], []
            replacement.inputs[0].outputs = [result]
            lowered.add(node.op)
        else:
            graph.nodes.append(node)
    if lowered:
        graph.cleanup().toposort()
    return sorted(lowered)


def _infer_past_erfc(graph: gs.Graph) -> None:
    """ONNX does not know Erfc, whose type and shape are those of Erf."""
    unknown = [node for node in graph.toposort().nodes if node.op == "Erfc"]
    for node in unknown:
        node.op = "Erf"
    types.infer(graph)
    for node in unknown:
        node.op = "Erfc"


def _can_lower(node: gs.Node, outputs: Collection[str]) -> bool:
    untyped = node.op != "Erfc" and any(x.dtype is None for x in node.inputs if x.name)
    unranked = node.attrs.get("axis", -1) >= 0 and node.inputs[0].shape is None
    return not (untyped or unranked or any(other.outputs or other.name in outputs for other in node.outputs[1:]))
