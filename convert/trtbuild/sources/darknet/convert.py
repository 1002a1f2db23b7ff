"""Walks a cfg's layers into a graph whose constants are read from the weights file when the graph is saved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.text import did_you_mean
from ...graph.ops import BATCH, Ops, new_graph
from ...plugin_ops.yolo_layer import YoloLayer
from . import heads, joining_layers, plain_layers, training_keys, weighted_layers
from .cfg import Section, read_cfg
from .network import Feature, Network
from .weights import Weights

_LAYERS: dict[str, Callable[[Network, Section], Feature]] = {
    "activation": plain_layers.activation,
    "avgpool": plain_layers.avgpool,
    "batchnorm": weighted_layers.batchnorm,
    "connected": weighted_layers.connected,
    "convolutional": weighted_layers.convolutional,
    "cost": plain_layers.identity,
    "crop": plain_layers.crop,
    "dropout": plain_layers.identity,
    "local_avgpool": plain_layers.local_avgpool,
    "maxpool": plain_layers.maxpool,
    "region": heads.region,
    "reorg": plain_layers.reorg,
    "reorg3d": plain_layers.reorg3d,
    "route": joining_layers.route,
    "sam": joining_layers.sam,
    "scale_channels": joining_layers.scale_channels,
    "shortcut": joining_layers.shortcut,
    "softmax": plain_layers.softmax,
    "upsample": plain_layers.upsample,
    "yolo": heads.yolo,
}
_ALIASES = {
    "avg": "avgpool",
    "conn": "connected",
    "conv": "convolutional",
    "local_avg": "local_avgpool",
    "max": "maxpool",
    "soft": "softmax",
}


@dataclass(frozen=True)
class Converted:
    graph: gs.Graph
    weights: Weights  # bind it to a file before the graph's constants are read
    heads: list[YoloLayer]
    letterbox: bool
    notes: list[str]


def convert(cfg: Path, *, width: int | None = None, height: int | None = None, epsilon: float = 1e-6) -> Converted:
    settings, *sections = read_cfg(cfg)
    graph = new_graph("darknet")
    sizes = [
        size or settings.integer(key, 0) for key, size in (("channels", None), ("height", height), ("width", width))
    ]
    letterbox = settings.flag("letter_box")
    if settings.integer("time_steps", 1) != 1:
        raise settings.error("time_steps is for recurrent networks, which are not supported", "remove it", "time_steps")
    settings.finish(training_keys.NET | {"height", "width"})
    graph.inputs.append(gs.Variable("images", np.dtype(np.float32), [BATCH, *sizes]))
    net = Network(Ops(graph), Feature(graph.inputs[0], sizes[0], sizes[1], sizes[2]), epsilon)
    settings.require_room(f"an input of {net.image}", net.image.size)

    for index, section in enumerate(sections):
        kind = _ALIASES.get(section.kind, section.kind)
        if kind not in _LAYERS:
            raise section.error(
                f"is not a supported layer{did_you_mean(kind, _LAYERS)}", f"use only {', '.join(_LAYERS)}"
            )
        net.ops.scope = f"{index:03}_{kind}"
        section.refuse("dontload", "dontloadscales", "numload")
        net.layers.append(_LAYERS[kind](net, section))
        section.require_room(f"its output of {net.layers[-1]}", net.layers[-1].size)
        section.finish(training_keys.ANY_LAYER | training_keys.BY_LAYER.get(kind, frozenset()))

    if not net.heads:
        last = net.layers[-1]
        shape = [last.size] if last.is_vector else [last.channels, last.height, last.width]
        result = net.ops.reshape(last.tensor, *shape) if last.is_vector else last.tensor
        net.ops.output(result, "output", np.float32, [BATCH, *shape])
    return Converted(graph.cleanup(), net.weights, net.heads, letterbox, net.notes)
