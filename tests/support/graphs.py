"""Small ONNX models in ONNX's text form, and recipes around them."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from trtbuild.board.formats import manifest
from trtbuild.graph import files
from trtbuild.graph.session import Session


def write_model(text, path="model.onnx", opset=13, **weights):
    """Each node is named after its first output, with `_node` added."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in weights.items())
    for node in model.graph.node:
        node.name = f"{node.output[0]}_node"
    onnx.save(model, path)
    return Path(path)


def graph_of(text, **options):
    return files.load(write_model(text, **options).absolute())


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def run_graph(graph, **feeds):
    return Session(graph).run(feeds)


def run_file(path, **feeds):
    """With plain ONNX Runtime, and none of our code."""
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True))


def write_recipe(more="", source="{kind: onnx, model: model.onnx}", name="net", path="recipe.yaml"):
    Path(path).write_text(f"schema: 1\nname: {name}\nsource: {source}\n{more}\n")
    return Path(path)


def small_cnn(path="model.onnx", seed=0):
    """A classifier of ten classes with a residual block, for 16x16 pictures."""
    text = """net (float[N,3,16,16] x) => (float[N,10] y) {
        a = Conv<pads=[1,1,1,1]>(x, w1)
        b = Relu(a)
        c = Conv<pads=[1,1,1,1]>(b, w2)
        d = Add(c, b)
        e = Relu(d)
        f = Flatten(e)
        y = Gemm<transB=1>(f, w3)
    }"""
    w1, w2, w3 = normal(16, 3, 3, 3, seed=seed) / 5, normal(16, 16, 3, 3) / 12, normal(10, 4096) / 64
    return write_model(text, path, w1=w1, w2=w2, w3=w3)


def built(cli, *arguments, **options):
    """Builds recipe.yaml and returns the JSON report, with its stages by name."""
    report = json.loads(cli("recipe.yaml", "--json", *arguments, **options).stdout)
    return {**report, "stages": {step["stage"]: step for step in report["stages"]}}


def manifest_of(name="net", target="rtx"):
    return manifest.read(f"artifacts/{name}/{target}")
