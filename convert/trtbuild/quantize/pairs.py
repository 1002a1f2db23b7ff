"""Writes a scheme into a graph, as explicit and symmetric Q/DQ pairs: the form that TensorRT 8 to 11 all fuse."""

from collections.abc import Collection, Sequence

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from onnx_graphsurgeon.ir.tensor import LazyValues

from ..graph import constants
from ..graph.constants import Array
from ..graph.ops import Ops
from . import equalize, grid, layers
from .layers import key
from .placement import data_inputs, moves_values
from .scheme import Scheme, Site

_NEED_THEIR_OWN = ("MaxPool", "Resize")  # a pair before them; TensorRT moves one across the others by itself


def quantize(graph: gs.Graph, scheme: Scheme, sites: Sequence[Site], kept: Collection[str] = ()) -> None:
    """Nodes of `sites` that the graph lacks are passed over. No node with its key in `kept` is touched."""
    ops = Ops(graph, scheme.precision)
    nodes = {key(node): node for node in graph.nodes if node.outputs}
    reads = [(nodes[name], index, tensor) for site in sites for name, index, tensor in site.reads if name in nodes]
    weighted = {id(node) for node in layers.all_layers(graph) if layers.has_weights(node)}
    weights = [_Weights(ops, node, scheme, tensor) for node, _, tensor in reads if id(node) in weighted]
    by_node = {id(each.node): each for each in weights}

    def amplify(node: gs.Node, factors: Array) -> bool:
        if found := by_node.get(id(node)):
            found.gains = factors
        return bool(found)

    rounded: dict[str, gs.Variable] = {}
    scales: dict[str, float] = {}
    for node, index, name in reads:
        if name not in rounded:
            x = node.inputs[index]
            if name in scheme.factors:
                readers = [reader for reader, _, tensor in reads if tensor == name]
                x = equalize.apply(ops, x, scheme.factors[name], readers, amplify)
            scale = grid.as_scale(scheme.limit(name) / grid.LARGEST[scheme.precision])
            rounded[name] = _round_trip(ops, x, scale, scheme.precision)
            scales[name] = float(scale)
        node.inputs[index] = rounded[name]
    for each in weights:
        each.write()
    if scheme.precision == "int8":
        _carry(ops, {name: (scales[name], y) for name, y in rounded.items() if name not in scheme.factors}, kept)
    graph.cleanup().toposort()


class _Weights:
    """A layer's weights, which are written last, as the layer after it may scale its output channels."""

    def __init__(self, ops: Ops, node: gs.Node, scheme: Scheme, tensor: str) -> None:
        self.ops = ops
        self.node = node
        self.precision = scheme.precision
        self.factors = scheme.factors.get(tensor)
        self.levels = scheme.levels.get(key(node))
        self.gains: Array = np.ones(1, np.float32)
        if key(node) in scheme.shifts:
            _shift_bias(ops, node, scheme.shifts[key(node)])

    def write(self) -> None:
        node = self.node
        original = self.node.inputs[1]
        steps = grid.weight_steps(grid.equalized(node, constants.peek(original), self.factors), self.precision)
        scale = grid.as_scale(steps.ravel() * self.gains)

        def make() -> Array:
            """On the grid already, so that every builder's own rounding gives these levels."""
            levels = self.levels
            if levels is None:
                blocks = grid.equalized(node, constants.peek(original), self.factors)
                levels = grid.to_levels(blocks / steps, self.precision)
            return layers.from_blocks(node, levels * scale.reshape(steps.shape), original.shape)

        if node.op in layers.CONVOLUTIONS:  # TensorRT 8 cannot tell it from weights that are no longer a constant
            node.attrs.setdefault("kernel_shape", list(original.shape[2:]))
        weights = constants.deferred(self.ops.name("weights"), original.shape, np.float32, make)
        if scale.size > 1:
            node.inputs[1] = _round_trip(self.ops, weights, scale, self.precision, axis=layers.output_axis(node))
        else:
            node.inputs[1] = _round_trip(self.ops, weights, scale[0], self.precision)


def _shift_bias(ops: Ops, node: gs.Node, shift: Array) -> None:
    if node.op == "MatMul" or (node.op == "Gemm" and node.attrs.get("beta", 1) != 1):
        y = node.outputs[0]
        after = y.outputs[0] if len(y.outputs) == 1 and y not in ops.graph.outputs else None
        at = (
            [n for n, x in enumerate(after.inputs) if isinstance(x, gs.Constant)] if after and after.op == "Add" else []
        )
        if after and at:
            after.inputs[at[0]] = ops.constant(constants.peek(after.inputs[at[0]]) + shift)
        else:
            ops("Add", ops.detach(y, "uncorrected"), shift).inputs[0].outputs = [y]
    elif len(node.inputs) < 3 or not node.inputs[2].name:
        node.inputs = [*node.inputs[:2], ops.constant(shift)]
    elif isinstance(node.inputs[2], gs.Constant):
        node.inputs[2] = ops.constant(constants.peek(node.inputs[2]) + shift)


def _carry(ops: Ops, pairs: dict[str, tuple[float, gs.Variable]], kept: Collection[str]) -> None:
    """What only moves values runs in INT8 too, where all of them are rounded afterwards anyway. No result changes."""
    outputs = {y.name for y in ops.graph.outputs}
    scale_of = {id(y.inputs[0].inputs[0].inputs[0]): scale for scale, y in pairs.values()}  # by the Q node
    for node in reversed(list(ops.graph.nodes)):
        if not moves_values(node) or key(node) in kept or any(y.name in outputs for y in node.outputs):
            continue
        found = {scale_of.get(id(reader)) for y in node.outputs for reader in y.outputs}
        if len(found) != 1 or (scale := found.pop()) is None:
            continue
        scale_of[id(node)] = scale
        for x in data_inputs(node) if node.op in _NEED_THEIR_OWN else ():
            if x.name not in pairs and x.inputs:
                y = _round_trip(ops, x, np.array(scale), "int8")
                pairs[x.name] = (scale, y)
                scale_of[id(y.inputs[0].inputs[0].inputs[0])] = scale
    for node in filter(moves_values, ops.graph.nodes):
        for index, x in enumerate(data_inputs(node)):
            if x.name in pairs and pairs[x.name][0] == scale_of.get(id(node)):
                node.inputs[index] = pairs[x.name][1]


def _round_trip(ops: Ops, x: gs.Tensor, step: Array, precision: str, **axis: int) -> gs.Variable:
    scale = ops.constant(step)
    zeros = onnx.helper.make_tensor("", grid.KINDS[precision], scale.shape, bytes(scale.values.size), raw=True)
    zero = gs.Constant(ops.name("zero"), LazyValues(zeros))
    return ops("DequantizeLinear", ops("QuantizeLinear", x, scale, zero, **axis), scale, zero, **axis)
