"""Nodes that treat each value of an NCHW tensor by itself, with at most a constant for each channel."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.constants import Array
from ...graph.ops import Ops
from .rewrite import is_op, readers

# Each is finite at zero, so a channel of padding cannot turn into NaN.
_UNARY = (
    *("Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Softplus", "Mish"),
    *("Elu", "Selu", "Erf", "Gelu", "Abs", "Neg", "Clip", "Identity"),
)
_BINARY = ("Add", "Sub", "Mul", "Div", "Min", "Max", "PRelu")

Rearrange = Callable[[Array], Array]  # from a value for each old channel to one for each new channel


def variables(node: gs.Node) -> list[gs.Tensor]:
    return [x for x in node.inputs if x.name and not isinstance(x, gs.Constant)]


def is_scalar(x: gs.Constant) -> bool:
    return len(x.shape) <= 4 and all(size == 1 for size in x.shape)


def is_per_channel(x: gs.Constant) -> bool:
    shape = list(x.shape)
    return len(shape) in (3, 4) and shape[-2:] == [1, 1] and shape[:-3] in ([], [1])


def is_channelwise(node: gs.Node) -> bool:
    fixed = [x for x in node.inputs if isinstance(x, gs.Constant)]
    if is_op(node, "BatchNormalization"):
        return len(fixed) == 4 and len(node.outputs) == 1 and node.attrs.get("spatial", 1) == 1
    if is_op(node, *_UNARY):
        return len(variables(node)) == 1
    if is_op(node, "Div") and not isinstance(node.inputs[1], gs.Constant):
        return False
    return is_op(node, *_BINARY) and all(is_scalar(x) or is_per_channel(x) for x in fixed)


def repeat(ops: Ops, node: gs.Node, new: dict[str, gs.Tensor], rearrange: Rearrange) -> gs.Variable:
    """The same node on the tensors that `new` has by the names of its inputs. Its result is added to `new`."""

    def operand(x: gs.Tensor) -> gs.Tensor:
        if not isinstance(x, gs.Constant):
            return new.get(x.name, x)
        if node.op == "BatchNormalization":
            return ops.constant(rearrange(constants.peek(x)), x.dtype)
        if is_channelwise(node) and not is_scalar(x):
            return ops.constant(rearrange(constants.peek(x).ravel()).reshape(1, -1, 1, 1), x.dtype)
        return x

    result = new[node.outputs[0].name] = ops(node.op, *map(operand, node.inputs), **node.attrs)
    return result


class Activation:
    """The longest run of such nodes that is a function of `x` alone and has one result, such as SiLU, or none."""

    def __init__(self, x: gs.Tensor) -> None:
        self.x = x
        self.y = x
        self.nodes: list[gs.Node] = []
        run: list[gs.Node] = []
        known = {x.name: x}
        while following := _next_node(run, known):
            run.append(following)
            last = following.outputs[0]
            is_closed = all(_is_among(node, run) for inner in known.values() for node in inner.outputs)
            known[last.name] = last
            if is_closed:
                self.nodes = list(run)
                self.y = last

    @property
    def constants(self) -> list[gs.Constant]:
        return [x for node in self.nodes for x in node.inputs if isinstance(x, gs.Constant)]

    @property
    def formula(self) -> object:
        """Equal for two activations that are one function. One with a constant for each channel equals no other."""
        places = {x.name: index for index, x in enumerate([self.x, *(node.outputs[0] for node in self.nodes)])}

        def operand(x: gs.Tensor) -> object:
            if not isinstance(x, gs.Constant):
                return places.get(x.name)
            return constants.peek(x).tobytes() if is_scalar(x) else (self.x.name, x.name)

        return [(node.op, dict(node.attrs), list(map(operand, node.inputs))) for node in self.nodes]

    def on(self, ops: Ops, x: gs.Tensor, rearrange: Rearrange = np.asarray) -> gs.Tensor:
        new = {self.x.name: x}
        for node in self.nodes:
            repeat(ops, node, new, rearrange)
        return new[self.y.name]


def _is_among(node: gs.Node, nodes: Sequence[gs.Node]) -> bool:
    return any(node is each for each in nodes)


def _next_node(run: Sequence[gs.Node], known: dict[str, gs.Tensor]) -> gs.Node | None:
    for node in (node for x in known.values() for node in readers(x)):
        if not _is_among(node, run) and is_channelwise(node) and all(x.name in known for x in variables(node)):
            return node
    return None
