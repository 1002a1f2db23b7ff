"""A 2D convolution with constant weights, as the rewrites read and write it."""

from typing import Any, NamedTuple

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import constants
from ...graph.constants import Array
from ...graph.ops import Ops
from ...passes.rewriting import Inapplicable, dtype_of, given, length, require
from .rewrite import is_op


class Window(NamedTuple):
    kernel: tuple[int, ...]
    strides: tuple[int, ...] = (1, 1)
    dilations: tuple[int, ...] = (1, 1)
    pads: tuple[int, ...] = (0, 0, 0, 0)  # top, left, bottom, right


POINTWISE = Window((1, 1))


def window_of(node: gs.Node, kernel: tuple[int, ...]) -> Window:
    """Of a convolution or a pooling, with `auto_pad` spelled out."""
    require(len(kernel) == 2)
    strides = tuple(node.attrs.get("strides", (1, 1)))
    dilations = tuple(node.attrs.get("dilations", (1, 1)))
    mode = node.attrs.get("auto_pad", "NOTSET")
    if mode in ("NOTSET", "VALID"):
        return Window(kernel, strides, dilations, tuple(node.attrs.get("pads", (0, 0, 0, 0))))
    require(node.op != "ConvTranspose")
    totals = []
    for axis, stride in enumerate(strides):
        last = 1 if stride == 1 else length(node.inputs[0], 2 + axis) % stride or stride
        totals.append(max((kernel[axis] - 1) * dilations[axis] + 1 - last, 0))
    less = tuple(total // 2 for total in totals)
    more = tuple(total - total // 2 for total in totals)
    return Window(kernel, strides, dilations, less + more if mode == "SAME_UPPER" else more + less)


class Convolution:
    """A quantized one has no constant weights, and so is none of these."""

    def __init__(self, node: gs.Node | None, op: str = "Conv") -> None:
        require(is_op(node, op))
        assert node is not None
        require(all(isinstance(x, gs.Constant) for x in node.inputs[1:] if x.name))
        self.node = node
        self.x = node.inputs[0]
        self.y = node.outputs[0]
        self.dtype = dtype_of(node.inputs[1])
        require(self.dtype in (np.float16, np.float32))
        first, second, *kernel = node.inputs[1].shape
        self.window = window_of(node, tuple(kernel))
        self.group: int = node.attrs.get("group", 1)
        self.filters: int = first if op == "Conv" else second * self.group
        self.channels: int = second * self.group if op == "Conv" else first

    @classmethod
    def at(cls, node: gs.Node | None) -> "Convolution | None":
        try:
            return cls(node)
        except Inapplicable:
            return None

    @property
    def is_depthwise(self) -> bool:
        return self.group == self.channels == self.filters > 1

    def weights(self) -> Array:
        return constants.peek(self.node.inputs[1]).astype(np.float32)

    def bias(self) -> Array:
        bias = given(self.node, 2)
        return np.zeros(self.filters, np.float32) if bias is None else constants.peek(bias).astype(np.float32)

    def regrouped(self, group: int = 1) -> Array:
        """The weights for fewer groups, with zeros between the present ones."""
        weights = self.weights()
        if group == self.group:
            return weights
        rows = self.filters // self.group
        columns = self.channels // self.group
        wide = np.zeros((self.filters, self.channels // group, *self.window.kernel), np.float32)
        for index in range(self.group):
            start = index % (self.group // group) * columns
            own = slice(index * rows, (index + 1) * rows)
            wide[own, start : start + columns] = weights[own]
        return wide


def convolve(
    ops: Ops, x: gs.Tensor, weights: Array, bias: Array | None, window: Window, dtype: np.dtype[Any], group: int = 1
) -> gs.Variable:
    """The kernel's size is that of `weights`."""
    operands = [rounded(ops, weights, dtype)]
    if bias is not None and bias.any():
        operands.append(rounded(ops, bias, dtype))
    return ops(
        "Conv",
        x,
        *operands,
        kernel_shape=list(weights.shape[2:]),
        strides=list(window.strides),
        dilations=list(window.dilations),
        pads=list(window.pads),
        group=group,
    )


def convolve_shifted(ops: Ops, x: gs.Tensor, weights: Array, conv: Convolution, shift: Array) -> gs.Variable:
    """Through the window of `conv`, plus all that `conv` makes of an input that is `shift` in each channel.

    Its padding has none of the shift, so along the border that is no plain bias.
    """
    window = conv.window
    by_tap = np.einsum("ochw,c->ohw", conv.regrouped(), shift)
    if not (any(window.pads) and shift.any()):
        return convolve(ops, x, weights, conv.bias() + by_tap.sum((1, 2)), window, conv.dtype)

    def is_inside(axis: int) -> Array:
        """(taps, outputs)"""
        starts = np.arange(length(conv.y, 2 + axis)) * window.strides[axis] - window.pads[axis]
        places = np.arange(window.kernel[axis])[:, None] * window.dilations[axis] + starts
        return np.asarray((places >= 0) & (places < length(conv.x, 2 + axis)), np.float32)

    by_place = np.einsum("ohw,hy,wx->oyx", by_tap, is_inside(0), is_inside(1), optimize=True)
    biases = rounded(ops, by_place[None] + conv.bias()[:, None, None], conv.dtype)
    return ops("Add", convolve(ops, x, weights, None, window, conv.dtype), biases)


def rounded(ops: Ops, values: Array, dtype: np.dtype[Any]) -> gs.Constant:
    """A product of weights that each fit FP16 may itself overflow it, or fall to where it has few digits."""
    largest = float(np.abs(values).max(initial=0))
    limits = np.finfo(dtype)
    require(largest <= float(limits.max))
    constant = ops.constant(values, dtype)
    require(largest >= limits.smallest_normal or np.array_equal(constant.values, values))
    return constant


def padded(values: Array, axis: int, size: int) -> Array:
    """With zeros at the end of that axis."""
    amounts = [(0, size - values.shape[axis] if index == axis else 0) for index in range(values.ndim)]
    return np.pad(values, amounts)
