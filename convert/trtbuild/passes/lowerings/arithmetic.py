"""Operators that work element by element, in simpler ones."""

import functools
import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.ops import Ops
from ..rewriting import Results, again, as_type, dtype_of, given, like, require, values

_MOST_FP16_TERMS = 60_000


def gelu(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    number = functools.partial(like, ops, x)
    if node.attrs.get("approximate") == "tanh":
        cubic = ops("Add", ops("Mul", ops("Mul", x, number(0.044715)), x), number(1))
        gate = ops("Tanh", ops("Mul", ops("Mul", x, number(math.sqrt(2 / math.pi))), cubic))
    else:
        gate = ops("Erf", ops("Mul", x, number(math.sqrt(0.5))))
    return ops("Mul", ops("Mul", x, number(0.5)), ops("Add", gate, number(1)))


def erfc(ops: Ops, node: gs.Node) -> Results:
    return ops("Sub", ops.constant(1, node.inputs[0].dtype or np.float32), ops("Erf", node.inputs[0]))


def hard_swish(ops: Ops, node: gs.Node) -> Results:
    return ops("Mul", node.inputs[0], ops("HardSigmoid", node.inputs[0], alpha=1 / 6, beta=0.5))


def mish(ops: Ops, node: gs.Node) -> Results:
    return ops("Mul", node.inputs[0], ops("Tanh", ops("Softplus", node.inputs[0])))


def swish(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    alpha = node.attrs.get("alpha", 1.0)
    return ops("Mul", x, ops("Sigmoid", x if alpha == 1 else ops("Mul", x, like(ops, x, alpha))))


def celu(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    alpha = like(ops, x, node.attrs.get("alpha", 1.0))
    zero = like(ops, x, 0)
    below = ops("Mul", ops("Sub", ops("Exp", ops("Div", x, alpha)), like(ops, x, 1)), alpha)
    return ops("Add", ops("Max", x, zero), ops("Min", below, zero))


def shrink(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    limit = node.attrs.get("lambd", 0.5)
    bias = like(ops, x, node.attrs.get("bias", 0.0))
    above = ops("Where", ops("Greater", x, like(ops, x, limit)), ops("Sub", x, bias), like(ops, x, 0))
    return ops("Where", ops("Less", x, like(ops, x, -limit)), ops("Add", x, bias), above)


def expm1(ops: Ops, node: gs.Node) -> Results:
    """Subtracting 1 would lose every digit near 0."""
    x = node.inputs[0]
    return ops("Mul", ops("Tanh", ops("Mul", x, like(ops, x, 0.5))), ops("Add", ops("Exp", x), like(ops, x, 1)))


def log1p(ops: Ops, node: gs.Node) -> Results:
    """Near 0 it is 2 atanh(x / (x + 2)), as a series, since TensorRT 8 has no Atanh in a loop."""
    x = node.inputs[0]
    number = functools.partial(like, ops, x)
    z = ops("Div", x, ops("Add", x, number(2)))
    square = ops("Mul", z, z)
    series = number(2 / 7)
    for power in (5, 3, 1):
        series = ops("Add", ops("Mul", square, series), number(2 / power))
    is_small = ops("Less", ops("Abs", x), number(0.25))
    return ops("Where", is_small, ops("Mul", z, series), ops("Log", ops("Add", x, number(1))))


def log_sum_exp(ops: Ops, node: gs.Node) -> Results:
    """Less the largest value, so that no term is above 1. The sum of very many is in FP32."""
    x, *axes = node.inputs
    dtype = dtype_of(x)
    require(dtype.kind == "f")
    reduced = values(axes[0]).tolist() if axes and axes[0].name else node.attrs.get("axes")
    sizes = [x.shape[axis] for axis in reduced or range(len(x.shape))] if x.shape is not None else ["unknown"]
    is_short = math.prod(size if isinstance(size, int) else math.inf for size in sizes) < _MOST_FP16_TERMS
    wide = np.dtype(np.float32) if dtype == np.float16 and not is_short else dtype
    x, bound = as_type(ops, x, wide), np.finfo(dtype).max

    def peak(**changes: int) -> gs.Variable:
        largest = ops("ReduceMax", x, *axes, **{**node.attrs, **changes})
        return ops("Max", ops("Min", largest, ops.constant(bound, wide)), ops.constant(-bound, wide))

    terms = ops("Exp", ops("Sub", x, peak(keepdims=1)))
    y = ops("Add", ops("ReduceLogSum", terms, *axes, **node.attrs), peak())
    return y if wide == dtype else ops.cast(y, dtype)


def is_nan(ops: Ops, node: gs.Node) -> Results:
    return ops("Not", ops("Equal", node.inputs[0], node.inputs[0]))


def is_inf(ops: Ops, node: gs.Node) -> Results:
    x = as_type(ops, node.inputs[0], np.float32)
    largest = float(np.finfo(np.float32).max)
    sides = (("positive", "Greater", largest), ("negative", "Less", -largest))
    found = [ops(op, x, bound) for side, op, bound in sides if node.attrs.get(f"detect_{side}", 1)]
    return functools.reduce(functools.partial(ops, "Or"), found) if found else ops("Less", x, x)


def or_equal(ops: Ops, node: gs.Node) -> Results:
    return ops("Or", ops(node.op.removesuffix("OrEqual"), *node.inputs), ops("Equal", *node.inputs))


def xor(ops: Ops, node: gs.Node) -> Results:
    return ops("And", ops("Or", *node.inputs), ops("Not", ops("And", *node.inputs)))


def bitwise_not(ops: Ops, node: gs.Node) -> Results:
    return ops("Sub", like(ops, node.inputs[0], ~np.zeros((), dtype_of(node.inputs[0]))), node.inputs[0])


def sign(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    above, below = (ops.cast(ops(op, x, like(ops, x, 0)), dtype_of(x)) for op in ("Greater", "Less"))
    return ops("Sub", above, below)


def round_to_even(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    half = like(ops, x, 0.5)
    low = ops("Floor", x)
    rest = ops("Sub", x, low)
    even = ops("Mul", ops("Ceil", ops("Mul", low, half)), like(ops, x, 2))
    return ops("Where", ops("Equal", rest, half), even, ops("Where", ops("Less", rest, half), low, ops("Ceil", x)))


def mod(ops: Ops, node: gs.Node) -> Results:
    is_integer = dtype_of(node.inputs[0]).kind in "iu"
    x, y = node.inputs if is_integer else (as_type(ops, each, np.float32) for each in node.inputs)
    whole = ops("Div", x, y)  # of integers, rounded towards 0
    rest = ops("Sub", x, ops("Mul", whole if is_integer else truncate(ops, whole), y))
    if not is_integer:  # the divisor may be infinite
        rest = ops("Where", ops("Less", ops("Abs", x), ops("Abs", y)), x, rest)
    if not node.attrs.get("fmod"):  # the sign is then the divisor's
        zero = ops.constant(0, dtype_of(x))
        is_below = ops("And", ops("Less", rest, zero), ops("Greater", y, zero))
        is_above = ops("And", ops("Greater", rest, zero), ops("Less", y, zero))
        rest = ops("Where", ops("Or", is_below, is_above), ops("Add", rest, y), rest)
    return rest if x is node.inputs[0] else ops.cast(rest, dtype_of(node.inputs[0]))


def truncate(ops: Ops, x: gs.Tensor) -> gs.Variable:
    """Of FP32 values."""
    return ops("Add", ops("Floor", ops("Max", x, 0.0)), ops("Ceil", ops("Min", x, 0.0)))


def mean(ops: Ops, node: gs.Node) -> Results:
    total = functools.reduce(functools.partial(ops, "Add"), node.inputs)
    return ops("Div", total, like(ops, node.inputs[0], len(node.inputs)))


def clip(ops: Ops, node: gs.Node) -> Results:
    """A lower bound of 0 becomes Relu, which TensorRT fuses with the convolution before it."""
    y = node.inputs[0]
    low = given(node, 1)
    high = given(node, 2)
    if low is not None:
        is_relu = dtype_of(y).kind == "f" and constants.as_constant(low) is not None and not values(low).any()
        y = ops("Relu", y) if is_relu else ops("Max", y, low)
    return y if high is None else ops("Min", y, high)


def integer_relu(ops: Ops, node: gs.Node) -> Results:
    return ops("Max", node.inputs[0], like(ops, node.inputs[0], 0))


def integer_abs(ops: Ops, node: gs.Node) -> Results:
    return ops("Max", node.inputs[0], integer_neg(ops, node))


def integer_neg(ops: Ops, node: gs.Node) -> gs.Variable:
    return ops("Sub", like(ops, node.inputs[0], 0), node.inputs[0])


def power(ops: Ops, node: gs.Node) -> Results:
    """With one floating-point type for both inputs."""
    base, exponent = node.inputs
    if dtype_of(base).kind not in "iu":
        return again(ops, node, [base, as_type(ops, exponent, dtype_of(base))])
    (result,) = again(ops, node, [as_type(ops, x, np.float32) for x in node.inputs])
    if dtype_of(exponent).kind in "iu":  # a GPU's power may fall just short of the whole number
        result = ops("Floor", ops("Add", result, 0.5))
    return ops.cast(result, dtype_of(base))


def gemm_factors(ops: Ops, node: gs.Node) -> Results:
    (a, b) = node.inputs[:2]
    c = given(node, 2)
    (y,) = again(ops, node, [a, b], alpha=None, beta=None)
    y = ops("Mul", y, like(ops, a, node.attrs.get("alpha", 1.0)))
    return y if c is None else ops("Add", y, ops("Mul", c, like(ops, a, node.attrs.get("beta", 1.0))))


def unreduced(ops: Ops, node: gs.Node) -> Results:
    """A reduction over no axis still does what comes before and after its sum."""
    x = node.inputs[0]
    if node.op == "ReduceSumSquare":
        return ops("Mul", x, x)
    return ops({"ReduceL1": "Abs", "ReduceL2": "Abs", "ReduceLogSum": "Log"}.get(node.op, "Identity"), x)


def dropout_with_mask(ops: Ops, node: gs.Node) -> Results:
    ones = ops("Expand", ops.constant(1, np.int32), ops("Shape", node.inputs[0]))
    return [node.inputs[0], ops.cast(ones, dtype_of(node.outputs[1]))]


def extreme(ops: Ops, node: gs.Node) -> Results:
    """Max or Min, which take integers only from opset 12 on."""
    wins = "Greater" if node.op == "Max" else "Less"
    return functools.reduce(lambda a, b: ops("Where", ops(wins, a, b), a, b), node.inputs)
