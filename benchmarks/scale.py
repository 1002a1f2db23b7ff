"""How our own stages (edit, precision, checks, write) grow with a model's size and with its number of nodes.

Usage: scale.py [size] [nodes] [PRECISION...]. `size` gives time and memory from 250 MB to 2.5 GB. `nodes` gives the CPU
time of a cold `build-engine onnx` on chains of 2,000 and 20,000 nodes, less that on 20 nodes, which is start-up.
Exits with 1 if a limit is exceeded.
"""

import os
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
MOST_GROWTH = 1.5  # of the time per node; quadratic growth would give 10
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


def write_chain(path: Path, nodes: int) -> None:
    """Each block has weights, a shared constant, an operator to lower and a Reshape with the batch baked in."""
    graph, random = new_graph("chain"), np.random.default_rng(0)
    x = gs.Variable("x", np.dtype(np.float32), [1, 32])
    graph.inputs, ops = [x], Ops(graph)
    small = ops.constant(1e-4)
    for _ in range(nodes // 5):
        change = ops("Mul", ops("Erfc", ops("MatMul", x, random.normal(0, 0.1, (32, 32)))), small)
        x = ops("Reshape", ops("Max", x, change), ops.integers(1, 32))
    ops.output(x, "y", np.float32, [1, 32])
    files.save(graph, path)


def by_nodes(folder: Path, precisions: list[str]) -> bool:
    np.save(folder / "rows.npy", np.random.default_rng(0).random((3, 32), np.float32))
    settings = {"passes": ["free_batch", "fold_constants"], "profiles": {"rig": {"batch": [1, 4, 8]}}}
    work, most = folder / "work", 0.0
    for precision in precisions:
        reduced = {"precision": precision} | ({"calibration": "rows.npy"} if precision == "int8" else {})
        recipe = write_recipe(folder, "chain", source={"kind": "onnx", "model": "model.onnx"}, **settings, **reduced)
        seconds = {}
        for nodes in (20, 2_000, 20_000):
            write_chain(folder / "model.onnx", nodes)
            before = sum(os.times()[2:4])
            measure([*BUILD_ENGINE, "onnx", str(recipe), "-o", str(work / "out.onnx"), "--cache", str(work / "cache")])
            seconds[nodes] = sum(os.times()[2:4]) - before
            print(f"{nodes:6,} nodes {precision}: {seconds[nodes]:5.1f} s of CPU", flush=True)
            shutil.rmtree(work)
        growth = (seconds[20_000] - seconds[20]) / (seconds[2_000] - seconds[20]) / 10
        print(f"{precision}: the time per node grows {growth:.2f} times", flush=True)
        most = max(most, growth)
    return most <= MOST_GROWTH


def by_size(folder: Path, precisions: list[str]) -> bool:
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
    parts = {"size": by_size, "nodes": by_nodes}
    chosen = [parts[word] for word in sys.argv[1:] if word in parts] or list(parts.values())
    precisions = [word for word in sys.argv[1:] if word not in parts] or ["fp32", "fp16", "int8"]
    with tempfile.TemporaryDirectory() as scratch:
        passed = [part(Path(scratch), precisions) for part in chosen]
    sys.exit(not all(passed))
