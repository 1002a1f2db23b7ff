"""Recipes of networks that any TensorRT builds in seconds."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

TWO_PROFILES = {"single": {"batch": 1}, "rig": {"batch": [1, 4, 8]}}
DRAWINGS = {"samples": str(Path(__file__).resolve().parents[2] / "recipes/samples")}  # as a recipe's `checks`


def save_model(nodes, shape, output_shape, path="model.onnx", **weights):
    """From `x` to `y`, both with a dynamic batch."""
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *dims])]
        for name, dims in (("x", shape), ("y", output_shape))
    ]
    constants = [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "small", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)


def convolutions(seed=0):
    random = np.random.default_rng(seed)
    nodes = [
        helper.make_node("Conv", ["x", "w1"], ["a"], "first", pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"], "relu"),
        helper.make_node("Conv", ["b", "w2"], ["y"], "second"),
    ]
    save_model(
        nodes,
        [3, 16, 16],
        [8, 16, 16],
        w1=random.normal(0, 0.3, (16, 3, 3, 3)),
        w2=random.normal(0, 0.3, (8, 16, 1, 1)),
    )


def write_recipe(path="recipe.yaml", **keys):
    """Of `model.onnx`, which is `convolutions` unless it exists."""
    if "source" not in keys and not Path("model.onnx").exists():
        convolutions()
    recipe = {"schema": 1, "name": "small", "source": {"kind": "onnx", "model": "model.onnx"}, **keys}
    Path(path).write_text(json.dumps(recipe))
    return path


def real_samples(*shape):
    """A recipe's `checks`, with three samples of this shape. Seeded inputs would not pass a lower precision."""
    np.save("samples.npy", np.random.default_rng(0).random((3, *shape), np.float32))
    return {"samples": "samples.npy"}


def statuses(checks, prefix="gpu-"):
    return {check["id"]: check["status"] for check in checks if check["id"].startswith(prefix)}
