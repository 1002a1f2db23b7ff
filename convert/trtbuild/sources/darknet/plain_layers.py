"""Layers with one input and no weights."""

from dataclasses import replace

import onnx_graphsurgeon as gs

from .activations import activate
from .cfg import Section
from .network import Feature, Network
from .weighted_layers import slide, strides


def _pool(net: Network, section: Section, op: str) -> Feature:
    x = net.previous(section)
    stride = strides(section)
    size = section.integer("size", section.integer("stride", 1))
    padding = section.integer("padding", size - 1, minimum=0)
    result = slide(section, x, size, stride, padding)
    before = padding // 2
    # Only the padding that a window reaches: TensorRT has faster kernels for symmetric padding.
    after = [
        max(0, (cells - 1) * step + size - before - extent)
        for cells, step, extent in zip((result.height, result.width), stride, (x.height, x.width), strict=True)
    ]
    if max(before, *after) >= size:
        raise section.error(f"padding={padding} leaves windows with no input", "use less padding", "padding")
    y = net.ops(op, x.tensor, kernel_shape=[size, size], strides=list(stride), pads=[before, before, *after])
    return replace(result, tensor=y)


def maxpool(net: Network, section: Section) -> Feature:
    section.refuse("antialiasing", "maxpool_zero_nonmax")
    channels = section.integer("out_channels", 1)
    if not section.flag("maxpool_depth"):
        return _pool(net, section, "MaxPool")
    for key in ("size", "stride", "stride_x", "stride_y", "padding"):  # Darknet ignores them when pooling channels
        section.text(key)
    x = net.previous(section)
    if x.channels % channels:
        raise section.error(f"out_channels must divide {x.channels}", "correct out_channels", "out_channels")
    grouped = net.ops.reshape(x.tensor, x.channels // channels, channels, x.height, x.width)
    return replace(x, tensor=net.ops.reduce("ReduceMax", grouped, [1]), channels=channels)


def local_avgpool(net: Network, section: Section) -> Feature:
    return _pool(net, section, "AveragePool")


def avgpool(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    return Feature(net.ops("GlobalAveragePool", x.tensor), x.channels, 1, 1, x.stride, is_vector=True)


def upsample(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    stride = section.integer("stride", 2)
    scale = section.number("scale", 1)
    y = net.ops(
        "Resize",
        x.tensor,
        gs.Variable.empty(),
        [1, 1, stride, stride],
        mode="nearest",
        nearest_mode="floor",
        coordinate_transformation_mode="asymmetric",
    )
    y = y if scale == 1 else net.ops("Mul", y, scale)
    return Feature(y, x.channels, x.height * stride, x.width * stride, x.stride / stride)


def _space_to_depth(net: Network, section: Section, *, legacy: bool) -> Feature:
    x = net.previous(section)
    section.refuse("reverse", "flatten", "extra")
    step = section.integer("stride", 1)
    if x.height % step or x.width % step or (legacy and x.channels % step**2):
        raise section.error(f"stride={step} does not divide its input of {x}", "use another input size", "stride")
    result = Feature(x.tensor, x.channels * step**2, x.height // step, x.width // step, x.stride * step)
    view = (x.channels // step**2, x.height, x.width) if legacy else (x.channels, result.height, result.width)
    cells = net.ops.reshape(x.tensor, view[0], view[1], step, view[2], step)
    moved = net.ops("Transpose", cells, perm=[0, 3, 5, 1, 2, 4])
    return replace(result, tensor=net.ops.reshape(moved, result.channels, result.height, result.width))


def reorg(net: Network, section: Section) -> Feature:
    """YOLOv2's reorg reads its input as if it had fewer channels and larger maps, and was trained that way."""
    return _space_to_depth(net, section, legacy=True)


def reorg3d(net: Network, section: Section) -> Feature:
    return _space_to_depth(net, section, legacy=False)


def softmax(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    section.refuse("tree", "spatial")
    groups = section.integer("groups", 1)
    temperature = section.number("temperature", 1)
    if x.size % groups:
        raise section.error(f"groups={groups} does not divide its {x.size} inputs", "correct groups", "groups")
    if temperature <= 0:
        raise section.error("temperature must be above 0", "correct it", "temperature")
    y = net.ops.reshape(x.tensor, groups, x.size // groups)
    y = net.ops("Softmax", y if temperature == 1 else net.ops("Div", y, temperature), axis=2)
    return replace(x, tensor=net.ops.reshape(y, x.channels, x.height, x.width), is_vector=True)


def crop(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    height, width = section.integer("crop_height", 1), section.integer("crop_width", 1)
    if height > x.height or width > x.width:
        raise section.error(f"crops {width}x{height} out of {x}", "use a larger input size", "crop_width")
    top, left = (x.height - height) // 2, (x.width - width) // 2
    y = net.ops.slice(net.ops.slice(x.tensor, 2, top, top + height), 3, left, left + width)
    y = y if section.flag("noadjust") else net.ops("Sub", net.ops("Mul", y, 2.0), 1.0)
    return replace(x, tensor=y, height=height, width=width)


def activation(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    return replace(x, tensor=activate(net.ops, section, x.tensor))


def identity(net: Network, section: Section) -> Feature:
    return net.previous(section)
