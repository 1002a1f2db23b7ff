"""Detectors for a picture of 64 by 64 that always give the same answer: one object, seen three times."""

import numpy as np
import onnx
from PIL import Image

from support.graphs import write_model

ROWS = 84  # the cells at strides 8, 16 and 32
OBJECT = [16, 16, 48, 40]
PLACES = [27, 28, 35]


def corners():
    boxes = np.tile(np.float32([0, 0, 8, 8]), (ROWS, 1))
    boxes[PLACES] = [OBJECT, [17, 16, 48, 41], [16, 17, 47, 40]]
    return boxes


def centres():
    boxes = corners()
    return np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]


def scores(classes, category):
    values = np.full((ROWS, classes), 0.001, np.float32)
    values[PLACES, category] = [0.9, 0.8, 0.7]
    return values


def write_detector(tables, then="", gives=None, metadata=None, takes="", **weights):
    """Each table becomes a tensor of its name, which the picture changes a little. `then` has nodes to follow them."""
    gives = gives or ", ".join(f"float[1,{','.join(map(str, x.shape))}] {name}" for name, x in tables.items())
    nodes = " ".join(f"{name} = Mul({name}_values, factor)" for name in tables)
    text = f"""g (float[1,3,64,64] images{takes}) => ({gives}) {{
        squashed = Tanh(images) mean = ReduceMean<keepdims=0>(squashed) small = Mul(mean, gain) factor = Add(small, one)
        {nodes} {then} }}"""
    values = {f"{name}_values": np.float32(x)[None] for name, x in tables.items()}
    path = write_model(text, gain=np.float32(0.001), one=np.float32(0.999), **values, **weights)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    onnx.save(model, path)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save("picture.png")
