"""Darknet networks for tests: from a cfg's text to its outputs, by our converter and by OpenCV."""

import os
from pathlib import Path

import cv2
import numpy as np

from support.graphs import run_graph
from trtbuild.sources.darknet.convert import convert

RECIPES = Path(__file__).resolve().parents[2] / "recipes"


def write_cfg(layers, channels=4, height=6, width=8, path="net.cfg"):
    """`layers` has a cfg's lines separated by spaces. The first of them is line 5."""
    Path(path).write_text(f"[net]\nchannels={channels}\nheight={height}\nwidth={width}\n" + "\n".join(layers.split()))
    return Path(path)


def write_weights(*arrays, path="net.weights", version=(0, 2)):
    header = np.array([*version, 0], "<i4").tobytes() + bytes(8 if version >= (0, 2) else 4)
    Path(path).write_bytes(header + b"".join(np.asarray(array, "<f4").tobytes() for array in arrays))
    return Path(path)


def converted(cfg, weights=None, **options):
    """With seeded weights, written to net.weights, unless some are given."""
    result = convert(Path(cfg), **options)
    if weights is None:
        result.weights.write_seeded(weights := Path("net.weights"))
    result.weights.bind(Path(weights).absolute())
    return result


def forward(layers, x, *weights):
    cfg = write_cfg(layers, *x.shape[1:])
    return run_graph(converted(cfg, write_weights(*weights)).graph, images=x)["output"]


def opencv_outputs(cfg, weights, x):
    """What feeds each head, or else the last layer's output."""
    net = cv2.dnn.readNetFromDarknet(os.fspath(cfg), os.fspath(weights))
    net.enableWinograd(False)
    net.setInput(x)
    names = list(net.getLayerNames())
    heads = [names[index - 1] for index, name in enumerate(names) if net.getLayer(name).type == "Permute"]
    return net.forward(heads or [names[-1]])


def mirror(shared_data):
    """Settings under which the shipped recipes find their files with no network."""
    return {"BUILD_ENGINE_MIRROR": str(shared_data / "darknet"), "BUILD_ENGINE_OFFLINE": "1"}
