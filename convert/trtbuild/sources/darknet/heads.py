"""[yolo] and [region]: their input becomes an output of the graph, and their settings describe how to decode it."""

from dataclasses import replace

import numpy as np

from ...graph.ops import BATCH
from ...plugin_ops.yolo_layer import YoloLayer
from .cfg import Section
from .network import Feature, Network

# So that an untrained detector finds tens of objects, as a trained one does, and not tens of thousands.
_UNTRAINED_BIAS = (-3.0, -2.0)
_UNTRAINED_GAIN = 0.15


def yolo(net: Network, section: Section) -> Feature:
    anchors = _anchors(section)
    mask = section.integers("mask") or list(range(len(anchors)))
    if not all(0 <= index < len(anchors) for index in mask):
        raise section.error(f"mask names an anchor outside 0 to {len(anchors) - 1}", "correct mask or num", "mask")
    kind = section.text("nms_kind")
    if kind not in (None, "default", "greedynms"):
        note = f"the cfg asks for nms_kind={kind}; `detect` suppresses by plain IoU"
        net.notes += [] if note in net.notes else [note]
    head = YoloLayer(
        name=f"head{len(net.heads)}",
        anchors=[anchors[index] for index in mask],
        classes=section.integer("classes", 20),
        scale_x_y=section.number("scale_x_y", 1),
        new_coords=section.flag("new_coords"),
    )
    return _finish(net, section, head)


def region(net: Network, section: Section) -> Feature:
    x = net.previous(section)
    section.refuse("tree", "classfix", "background", "log", "sqrt")
    if section.integer("coords", 4) != 4:
        raise section.error("supports only coords=4", "use a network with plain boxes", "coords")
    cell_width = net.image.width / x.width
    cell_height = net.image.height / x.height
    head = YoloLayer(
        name=f"head{len(net.heads)}",
        anchors=[(width * cell_width, height * cell_height) for width, height in _anchors(section)],
        classes=section.integer("classes", 20),
        softmax=section.flag("softmax"),
    )
    return _finish(net, section, head)


def _anchors(section: Section) -> list[tuple[float, float]]:
    count = section.integer("num", 1)
    numbers = section.numbers("anchors") or []
    if len(numbers) < 2 * count:
        message = f"num={count} needs {2 * count} numbers in anchors, and there are {len(numbers)}"
        raise section.error(message, "give a width and a height for each anchor, on one line", "anchors")
    return list(zip(numbers[0 : 2 * count : 2], numbers[1 : 2 * count : 2], strict=True))


def _finish(net: Network, section: Section, head: YoloLayer) -> Feature:
    x = net.previous(section)
    needed = len(head.anchors) * (5 + head.classes)
    if x.channels != needed:
        raise section.error(
            f"needs {len(head.anchors)} anchors x (5 + {head.classes} classes) = {needed} channels, not {x.channels}",
            f"set filters={needed} in the layer before it, or correct classes",
            "classes",
        )
    net.reseed_previous("biases", lambda _: _UNTRAINED_BIAS)
    net.reseed_previous("weights", lambda span: (span[0] * _UNTRAINED_GAIN, span[1] * _UNTRAINED_GAIN))
    net.ops.output(x.tensor, head.name, np.float32, [BATCH, x.channels, x.height, x.width])
    net.heads.append(head)
    return replace(x, is_head=True)
