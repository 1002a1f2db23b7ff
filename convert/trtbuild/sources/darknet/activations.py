"""Darknet's activation functions, in operators that every TensorRT from 7.2 on reads."""

from collections.abc import Callable

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from .cfg import Section


def _gelu(ops: Ops, x: gs.Tensor) -> gs.Tensor:
    inner = ops("Mul", x, ops("Add", ops("Mul", ops("Mul", x, x), 0.035677), 0.797885))
    return ops("Mul", ops("Mul", x, 0.5), ops("Add", ops("Tanh", inner), 1.0))


def _two_slopes(ops: Ops, x: gs.Tensor, low: float, high: float, inside: float, outside: float) -> gs.Tensor:
    return ops("Add", ops("Mul", ops("Clip", x, low, high), inside - outside), ops("Mul", x, outside))


def _stair(ops: Ops, x: gs.Tensor) -> gs.Tensor:
    step = ops("Floor", ops("Mul", x, 0.5))
    return ops("Add", step, ops("Relu", ops("Sub", ops("Sub", x, ops("Mul", step, 2.0)), 1.0)))


def _normalize_channels(ops: Ops, x: gs.Tensor) -> gs.Tensor:
    positive = ops("Relu", x)
    return ops("Div", positive, ops("Add", ops.reduce("ReduceSum", positive, [1], keep=True), 1e-4))


ACTIVATIONS: dict[str, Callable[[Ops, gs.Tensor], gs.Tensor]] = {
    "elu": lambda ops, x: ops("Elu", x),
    "gelu": _gelu,
    "hard_mish": lambda ops, x: ops("Mul", x, ops("HardSigmoid", x, alpha=0.5, beta=1.0)),
    "hardtan": lambda ops, x: ops("Clip", x, -1.0, 1.0),
    "leaky": lambda ops, x: ops("LeakyRelu", x, alpha=0.1),
    "lhtan": lambda ops, x: _two_slopes(ops, x, 0.0, 1.0, 1.0, 0.001),
    "linear": lambda ops, x: x,
    "loggy": lambda ops, x: ops("Tanh", ops("Mul", x, 0.5)),
    "logistic": lambda ops, x: ops("Sigmoid", x),
    "mish": lambda ops, x: ops("Mul", x, ops("Tanh", ops("Softplus", x))),
    "normalize_channels": _normalize_channels,
    "plse": lambda ops, x: ops("Add", _two_slopes(ops, x, -4.0, 4.0, 0.125, 0.01), 0.5),
    "ramp": lambda ops, x: ops("Add", ops("Relu", x), ops("Mul", x, 0.1)),
    "relie": lambda ops, x: ops("LeakyRelu", x, alpha=0.01),
    "relu": lambda ops, x: ops("Relu", x),
    "relu6": lambda ops, x: ops("Clip", x, 0.0, 6.0),
    "revleaky": lambda ops, x: ops("LeakyRelu", x, alpha=0.1),
    "selu": lambda ops, x: ops("Selu", x, alpha=1.6732, gamma=1.0507),
    "stair": _stair,
    "swish": lambda ops, x: ops("Mul", x, ops("Sigmoid", x)),
    "tanh": lambda ops, x: ops("Tanh", x),
}


def activate(ops: Ops, section: Section, x: gs.Tensor, default: str = "linear") -> gs.Tensor:
    return ACTIVATIONS[section.choice("activation", default, ACTIVATIONS)](ops, x)
