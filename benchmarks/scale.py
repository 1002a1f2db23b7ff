"""Time and memory of our own stages (edit, precision, checks, write) on ONNX models from 250 MB to 2.5 GB.

Usage: scale.py [PRECISION...]. Exits with 1 if the limit on memory is exceeded.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs
from workbench import BUILD_ENGINE, measure, write_recipe

from trtbuild.graph import files
from trtbuild.graph.constants import deferred
from trtbuild.graph.ops import Ops, new_graph

MOST_MEMORY = 2.5  # times the model's size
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


def main(folder: Path, precisions: list[str]) -> bool:
    settings = {"outputs": {"y": "result"}, "profiles": {"rig": {"batch": [1, 4, 8]}}}
    (folder / "samples").mkdir()
    for seed in range(3):
        np.save(folder / f"samples/{seed}.npy", np.random.default_rng(seed).random((1, WIDTH), np.float32))
    work, most = folder / "work", 0.0
    for layers in (20, 80, 200):
        write_model(folder / "model.onnx", layers)
        size = (folder / "model.onnx.data").stat().st_size / 1e6
        for precision in precisions:
            reduced = {"precision": precision} | ({"calibration": "samples"} if precision == "int8" else {})
            source = {"kind": "onnx", "model": "model.onnx"}
            recipe = write_recipe(folder, "layers", source=source, **settings, **reduced)
            seconds, peak = measure(
                [*BUILD_ENGINE, "onnx", str(recipe), "-o", str(work / "out.onnx"), "--cache", str(work / "cache")]
            )
            print(
                f"{size:5.0f} MB {precision}: {seconds:5.1f} s ({1000 * seconds / size:.1f} per GB), "
                f"peak {peak:.0f} MB ({peak / size:.2f} times)",
                flush=True,
            )
            most = max(most, peak / size)
            shutil.rmtree(work)
    return most <= MOST_MEMORY


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), sys.argv[1:] or ["fp32", "fp16", "int8"]))
