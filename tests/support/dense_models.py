"""Tiny networks for depth, stereo and flow, and the files that such data sets hold."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import onnx_graphsurgeon as gs

from trtbuild.graph.ops import Ops, new_graph

SIZE = (64, 48)
CAMERA = {"format": "nv12", "width": 160, "height": 90}
INPUTS = {"depth": ["image"], "stereo": ["left", "right"], "flow": ["first", "second"]}
UNITS = {"depth": "metres", "stereo": "pixels", "flow": "cells"}


def write_model(inputs, make, path="model.onnx", size=SIZE):
    """`make(ops, *pictures)` gives the outputs by name."""
    graph = new_graph("dense")
    graph.inputs = [gs.Variable(name, np.dtype("f4"), ["N", 3, *size[::-1]]) for name in inputs]
    ops = Ops(graph)
    for name, tensor in make(ops, *graph.inputs).items():
        ops.output(tensor, name, "f4", []).shape = None
    onnx.save(onnx.shape_inference.infer_shapes(gs.export_onnx(graph.cleanup().toposort())), path)
    return {"kind": "onnx", "model": path}


def seeded(family):
    """One convolution. Its answers differ from sample to sample, and mean nothing."""

    def make(ops, *pictures):
        channels = 2 if family == "flow" else 1
        weights = np.random.default_rng(0).normal(0, 0.25, (channels, 3 * len(pictures), 4, 4))
        x = ops("Conv", ops("Sub", ops("Concat", *pictures, axis=1), 0.5), weights, strides=[4, 4])
        return {"map": x if family == "flow" else ops("Mul", ops("Exp", x), 6.0)}

    return write_model(INPUTS[family], make)


def matcher(shifts, factor=1.0):
    """For `write_model`: the mean of the `shifts` (x, y), weighted by how well each fits around a pixel."""

    def make(ops, first, second):
        reach = int(np.abs(shifts).max())
        padded = ops("Pad", second, ops.integers(0, 0, reach, reach, 0, 0, reach, reach))
        costs = []
        for x, y in np.add(shifts, reach).tolist():
            moved = ops.slice(ops.slice(padded, 3, x, x + SIZE[0]), 2, y, y + SIZE[1])
            costs.append(ops.reduce("ReduceMean", ops("Abs", ops("Sub", first, moved)), [1], keep=True))
        pooled = ops("AveragePool", ops("Concat", *costs, axis=1), kernel_shape=[4, 4], strides=[4, 4])
        shares = ops("Softmax", ops("Mul", pooled, -500.0), axis=1)
        axes = np.transpose(shifts)[: 1 + bool(np.any(np.transpose(shifts)[1]))]
        return {"map": ops("Conv", shares, factor * axes[..., None, None])}

    return make


def write_label(path, values):
    """In the format of its suffix. NaN is a pixel with no label. OpenCV writes them, as it does most real ones."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.float32(values)
    is_flow = values.ndim == 3
    if path.suffix == ".npy":
        np.save(path, values)
    elif path.suffix == ".flo":
        cv2.writeOpticalFlow(str(path), np.nan_to_num(values, nan=1e10))
    elif path.suffix == ".pfm":
        values = np.dstack([0 * values[..., 0], values[..., ::-1]]) if is_flow else values
        cv2.imwrite(str(path), np.nan_to_num(values, nan=np.inf))
    elif is_flow:
        steps = np.nan_to_num(values[..., ::-1]) * 64 + 32768
        cv2.imwrite(str(path), np.dstack([np.isfinite(values[..., 0]), steps]).round().astype("u2"))
    else:
        cv2.imwrite(str(path), (np.nan_to_num(values) * 256).round().astype("u2"))
    return path
