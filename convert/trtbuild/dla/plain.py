"""Takes precision out of a graph. Before TensorRT 11 a DLA runs no Cast and no Q/DQ, and is told by other means."""

import functools

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from ..graph import constants, types
from ..graph.constants import Array
from ..graph.ops import redirect
from ..graph.walk import all_nodes

_PAIR = ("QuantizeLinear", "DequantizeLinear")


def bypass(graph: gs.Graph, node: gs.Node, x: gs.Tensor) -> gs.Tensor:
    """Puts `x` in the place of the node's result. Returns the tensor that has those values from now on."""
    y = node.outputs[0]
    is_output = any(y is each for each in graph.outputs)
    if is_output and (not x.inputs or any(x is each for each in graph.outputs)):
        node.op = "Identity"
        node.inputs = [x]
        node.attrs.clear()
        return x
    node.inputs = []
    node.outputs = []
    if is_output:
        producer = x.inputs[0]
        producer.outputs = [y if each is x else each for each in producer.outputs]
    old, new = (x, y) if is_output else (y, x)
    redirect(old, new)
    return new


def drop_copies(graph: gs.Graph) -> None:
    """Each would be a layer on the GPU."""
    for node in list(graph.nodes):
        is_same = node.op == "Cast" and "" != types.type_name(node.inputs[0]) == types.type_name(node.outputs[0])
        if is_same or (node.op in ("Identity", "Dropout") and len(node.outputs) == 1 and len(node.inputs) < 3):
            bypass(graph, node, node.inputs[0])
    graph.cleanup()


def widen(graph: gs.Graph) -> None:
    """FP16 becomes FP32, unless the inputs, the outputs, a subgraph or a node's own settings say FP16."""
    halves = {name: x for name, x in graph.tensors().items() if types.type_name(x) == "float16"}
    fixed = [*graph.inputs, *graph.outputs]
    fixed += [x for inner in graph.subgraphs() for x in inner.tensors().values()]
    for node in graph.nodes:
        if node.op != "Cast" and (node.domain or not any(x.name in halves for x in node.inputs)):
            fixed += node.outputs
    if any(types.type_name(x) == "float16" for x in fixed):
        return
    for x in halves.values():
        if isinstance(x, gs.Constant):
            constants.defer(x, np.float32, functools.partial(_widened, gs.Constant("", x._values)))
            x.export_dtype = None
        else:
            x.dtype = np.dtype(np.float32)
    for node in graph.nodes:
        if node.op == "Cast" and node.attrs["to"] == onnx.TensorProto.FLOAT16:
            node.attrs["to"] = onnx.TensorProto.FLOAT


def _widened(constant: gs.Constant) -> Array:
    return constants.peek(constant).astype(np.float32)


def remove_pairs(graph: gs.Graph) -> tuple[dict[str, float], list[gs.Node]]:
    """Each activation's scale, and the nodes that read rounded ones. Weights keep their rounded values."""
    scales: dict[str, float] = {}
    readers = []
    for node in [node for node in graph.nodes if node.op == _PAIR[1]]:
        stored = node.inputs[0]
        y = node.outputs[0]
        first = stored.inputs[0] if stored.inputs and stored.inputs[0].op == _PAIR[0] else None
        x = first.inputs[0] if first else stored
        _require(node, all(isinstance(each, gs.Constant) for each in node.inputs[1:]), "its scale is computed")
        if isinstance(x, gs.Constant):
            make = functools.partial(_rounded, x, list(node.inputs[1:]), node.attrs.get("axis", 1), bool(first))
            constants.become(y, constants.deferred("", x.shape, node.inputs[1].dtype, make))
            continue
        scale, *zero = map(constants.peek, node.inputs[1:])
        _require(node, first and types.type_name(stored) == "int8", "it is not half of an INT8 pair")
        _require(node, scale.size == 1 and not np.any(zero), "it has a zero point, or a scale for each channel")
        readers += y.outputs
        earlier = scales.pop(x.name, 0.0)
        name = bypass(graph, node, x).name
        scales[name] = max(earlier, float(scale.item()))
    graph.cleanup()
    for node in all_nodes(graph):
        _require(node, node.op not in _PAIR, "it is not half of a pair in the main graph")
    return scales, readers


def _rounded(stored: gs.Constant, settings: list[gs.Constant], axis: int, is_float: bool) -> Array:
    """TensorRT finds the weights' scales again, as each channel's largest magnitude over 127."""
    values = constants.peek(stored).astype(np.float32)
    shape = [-1 if index == axis % values.ndim else 1 for index in range(values.ndim)]
    scale, *zero = (x.reshape(shape if x.size > 1 else ()) for x in map(constants.peek, settings))
    offset = zero[0].astype(np.float32) if zero else 0
    if is_float:
        limits = np.iinfo(zero[0].dtype if zero else np.uint8)
        values = np.clip(np.rint(values / scale) + offset, limits.min, limits.max)
    return np.asarray((values - offset) * scale, scale.dtype)


def _require(node: gs.Node, holds: object, cause: str) -> None:
    if not holds:
        raise UsageError(
            "the model's quantization cannot be written as the calibration cache that a DLA needs",
            [(f"{node.name} ({node.op})", cause)],
            "start from the float model, and set `precision: int8`",
        )
