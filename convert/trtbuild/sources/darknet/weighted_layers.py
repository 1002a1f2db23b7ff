"""Layers that own weights. Batch norm is folded into them, as Darknet does before inference."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.constants import Array, deferred
from .activations import activate
from .cfg import Section
from .network import Feature, Network
from .weights import Block

_SMALL = (-0.1, 0.1)
_NEAR_ONE = (0.8, 1.2)


def _claim_norm(net: Network, section: Section, count: int) -> list[Block]:
    roles = (("scales", _NEAR_ONE), ("means", _SMALL), ("variances", _NEAR_ONE))
    return [net.claim(section, role, count, seeded) for role, seeded in roles]


def _claim_kernel(net: Network, section: Section, outputs: int, fan_in: int) -> Block:
    linear = section.text("activation") in ("linear", "logistic", None)
    bound = math.sqrt((3 if linear else 6) / fan_in)
    return net.claim(section, "weights", outputs * fan_in, (-bound, bound))


def _folded(
    net: Network, shape: tuple[int, ...], kernel: Callable[[], Array], biases: Block, norm: list[Block]
) -> tuple[gs.Constant, gs.Constant]:
    read = net.weights.read

    def gain() -> Array:
        return np.asarray(read(norm[0]) / np.sqrt(read(norm[2]).astype(np.float64) + net.epsilon))

    def make_kernel() -> Array:
        return kernel().reshape(shape[0], -1) * gain().astype(np.float32)[:, None] if norm else kernel()

    def make_bias() -> Array:
        return (read(biases) - read(norm[1]) * gain()).astype(np.float32) if norm else read(biases)

    return (
        deferred(net.ops.name("weights"), shape, np.float32, make_kernel),
        deferred(net.ops.name("biases"), shape[:1], np.float32, make_bias),
    )


def strides(section: Section) -> tuple[int, int]:
    stride = section.integer("stride", 1)
    return section.integer("stride_y", stride), section.integer("stride_x", stride)


def slide(section: Section, x: Feature, size: int, stride: tuple[int, int], padding: int) -> Feature:
    """The shape left by a window of `size`, with `padding` added to each dimension in all."""
    height, width = (
        (extent + padding - size) // step + 1 for extent, step in zip((x.height, x.width), stride, strict=True)
    )
    if min(height, width) < 1:
        raise section.error(f"has a window of {size}, larger than its input of {x}", "use a larger input size", "size")
    return Feature(x.tensor, x.channels, height, width, x.stride * max(stride))


def convolutional(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    section.refuse("antialiasing", "bin_output", "binary", "coordconv", "reverse", "xnor")
    section.refuse("rotate", "stretch", "stretch_sway", "sway")
    filters, groups, size = (section.integer(key, 1) for key in ("filters", "groups", "size"))
    stride = strides(section)
    dilation = section.integer("dilation", 1)
    dilation = 1 if size == 1 else dilation
    padding = section.integer("padding", 0, minimum=0)
    padding = size // 2 if section.flag("pad") else padding
    if x.channels % groups or filters % groups:
        message = f"groups={groups} must divide both its {x.channels} input channels and its {filters} filters"
        raise section.error(message, "correct groups or filters", "groups")
    if dilation > 1 and 2 * padding != size - 1:
        raise section.error(
            "is dilated, which Darknet defines only for an odd size with pad=1", "set pad=1", "dilation"
        )
    shape = (filters, x.channels // groups, size, size)
    kernel, bias = net.kernels[len(net.layers)] = _convolution_weights(net, section, shape)
    y = net.ops(
        "Conv",
        x.tensor,
        kernel,
        bias,
        kernel_shape=[size, size],
        strides=list(stride),
        pads=[padding * dilation] * 4,
        dilations=[dilation] * 2,
        group=groups,
    )
    y = activate(net.ops, section, y, "logistic")
    return replace(slide(section, x, size, stride, 2 * padding), tensor=y, channels=filters)


def _convolution_weights(net: Network, section: Section, shape: tuple[int, ...]) -> tuple[gs.Constant, gs.Constant]:
    normalized = section.flag("batch_normalize") | section.flag("cbn")
    flipped = section.flag("flipped")
    if section.text("share_index") is not None:
        index = net.absolute(section, "share_index", section.integer("share_index", 0, minimum=-len(net.layers)))
        if index not in net.kernels or tuple(net.kernels[index][0].shape) != shape:
            message = f"shares the weights of layer {index}, which is not a convolution of the same shape"
            raise section.error(message, "correct share_index", "share_index")
        return net.kernels[index]
    filters = shape[0]
    fan_in = math.prod(shape[1:])
    biases = net.claim(section, "biases", filters, _SMALL)
    norm = _claim_norm(net, section, filters) if normalized else []
    block = _claim_kernel(net, section, filters, fan_in)

    def kernel() -> Array:
        return net.weights.read(block).reshape(fan_in, filters).T if flipped else net.weights.read(block)

    return _folded(net, shape, kernel, biases, norm)


def connected(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    outputs = section.integer("output", 1)
    biases = net.claim(section, "biases", outputs, _SMALL)
    block = _claim_kernel(net, section, outputs, x.size)
    norm = _claim_norm(net, section, outputs) if section.flag("batch_normalize") else []

    def kernel() -> Array:
        return net.weights.read(block).reshape(x.size, outputs).T if net.weights.transposed else net.weights.read(block)

    # A 1x1 convolution, because TensorRT-RTX has no FP32 Gemm for Turing.
    weights = _folded(net, (outputs, x.size, 1, 1), kernel, biases, norm)
    y = net.ops("Conv", net.ops.reshape(x.tensor, x.size, 1, 1), *weights, kernel_shape=[1, 1])
    return Feature(activate(net.ops, section, y, "logistic"), outputs, 1, 1, x.stride, is_vector=True)


def batchnorm(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    biases = net.claim(section, "biases", x.channels, _SMALL)
    norm = _claim_norm(net, section, x.channels)
    weights = _folded(net, (x.channels, 1, 1, 1), lambda: np.ones(x.channels, np.float32), biases, norm)
    return replace(x, tensor=net.ops("Conv", x.tensor, *weights, kernel_shape=[1, 1], group=x.channels))
