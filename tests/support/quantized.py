"""Quantizes small graphs in this process, as the stages do."""

from pathlib import Path

import numpy as np

from support.graphs import normal, write_model
from trtbuild.graph import files, types
from trtbuild.passes.opset import convert_opset
from trtbuild.quantize import grid, pairs
from trtbuild.quantize.calibration import calibrate
from trtbuild.quantize.layers import measure_shapes
from trtbuild.quantize.placement import place

X = normal(4, 16, 8, 8)


def weights(text, **shapes):
    """Writes a model whose weights have these shapes."""
    values = {
        name: normal(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5) if isinstance(shape, tuple) else shape
        for seed, (name, shape) in enumerate(shapes.items())
    }
    return write_model(text, opset=17, **values)


def loader(precision="int8"):
    def load():
        graph = files.load(Path("model.onnx").absolute())
        assert graph.opset >= grid.FIRST_OPSET[precision] or not convert_opset(graph, grid.FIRST_OPSET[precision])
        types.infer(graph)
        return graph

    return load


def scheme_of(x=X, precision="int8", kept=(), method="max"):
    load = loader(precision)
    scheme, _ = place(load(), measure_shapes(load(), {"x": x}), precision, kept, 1)
    calibrate(load, scheme, lambda: [{"x": x}], method)
    return scheme


def quantized(scheme, left_out=()):
    graph = loader(scheme.precision)()
    pairs.quantize(graph, scheme, scheme.without(left_out))
    return graph


def scales_read(graph):
    """By node, the scale of each input that comes from a pair on an activation, and None for the others."""

    def scale(x):
        is_pair = x.inputs and x.inputs[0].op == "DequantizeLinear" and x.inputs[0].inputs[1].values.size == 1
        return float(x.inputs[0].inputs[1].values) if is_pair else None

    return {node.name[:-5]: list(map(scale, node.inputs)) for node in graph.nodes if node.name.endswith("_node")}
