"""Time and memory of our own stages (edit, FP16, checks, write) on ONNX models from 250 MB to 2.5 GB."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs
from workbench import BUILD_ENGINE, measure, write_recipe

from trtbuild.graph import files
from trtbuild.graph.constants import deferred
from trtbuild.graph.ops import Ops, new_graph

WIDTH = 1770  # a layer's weights are 12.5 MB


def write_model(path: Path, layers: int) -> None:
    graph, random = new_graph("layers"), np.random.default_rng(0)
    x = gs.Variable("x", np.dtype(np.float32), ["N", WIDTH])
    graph.inputs, ops = [x], Ops(graph)
    for layer in range(layers):
        weights = deferred(
            f"w{layer}", (WIDTH, WIDTH), np.float32, lambda: (random.random(WIDTH**2, np.float32) - 0.5) / 100
        )
        x = ops("Add", x, ops("Tanh", ops("MatMul", x, weights)))
    ops.output(x, "y", np.float32, ["N", WIDTH])
    files.save(graph, path)


def main(folder: Path) -> None:
    settings = {"precision": "fp16", "outputs": {"y": "result"}, "profiles": {"rig": {"batch": [1, 4, 8]}}}
    for layers in (20, 80, 200):
        work = folder / str(layers)
        work.mkdir()
        write_model(work / "model.onnx", layers)
        size = (work / "model.onnx.data").stat().st_size / 1e6
        recipe = write_recipe(work, "layers", source={"kind": "onnx", "model": "model.onnx"}, **settings)
        seconds, peak = measure(
            [*BUILD_ENGINE, "onnx", str(recipe), "-o", str(work / "out.onnx"), "--cache", str(work / "cache")]
        )
        print(f"{size:5.0f} MB: {seconds:5.1f} s ({1000 * seconds / size:.1f} per GB), peak {peak / size:.2f} times")
        shutil.rmtree(work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
