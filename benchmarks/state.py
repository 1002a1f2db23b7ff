"""One step of a model with 16 MB of state, against the engine's compute alone. Needs a GPU.

The goal is at most 1.05 times the compute, plus 20 microseconds. The weights are seeded.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from workbench import build_all, this_gpu, write_recipe

import trtbuild
from trtbuild.board.runtime.measure import compute_ms, sustained_ms, time_calls

STEPS = 2000
MODEL = """<ir_version: 8, opset_import: ["": 13]>
net (float[1,64,1,1] x, float[1,64,256,256] memory) => (float[1,64,1,1] y, float[1,64,256,256] memory_next) {
    mixed = Conv<pads=[1,1,1,1]>(memory, w)
    sum = Add(mixed, x)
    memory_next = Tanh(sum)
    y = GlobalAveragePool(memory_next)
}"""


def build(folder: Path) -> Path:
    model = onnx.parser.parse_model(MODEL)
    weights = np.random.default_rng(0).standard_normal((64, 64, 3, 3), np.float32) / 48
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "model.onnx")
    source = {"kind": "onnx", "model": "model.onnx"}
    settings = {"state": {"memory": "memory_next"}, "checks": False, "targets": [this_gpu(folder)]}
    build_all(folder, [write_recipe(folder, "state", source=source, **settings)])
    return folder / "state" / "here"


def main(folder: Path) -> bool:
    engine = trtbuild.load(build(folder))
    frame = np.ones((1, 64, 1, 1), np.float32)
    stream = engine.stream()
    binding = stream.bind(frame)
    step = time_calls(lambda: binding.infer(copy=False), STEPS)["p50"]
    compute = float(np.median([compute_ms(binding) for _ in range(9)]))
    sustained = sustained_ms(stream, [binding], STEPS)
    by_hand = {"x": frame, "memory": np.zeros((1, 64, 256, 256), np.float32)}
    through_host = time_calls(lambda: by_hand.update(memory=engine.infer(by_hand)["memory_next"]), 50)["p50"]
    goal = 1.05 * compute + 0.02
    print(f"compute alone: {compute * 1000:.1f} us, so the goal is {goal * 1000:.1f} us")
    print(f"one step, from a bound frame to its result on the host: {step * 1000:.1f} us")
    print(f"with {stream.depth} frames in flight: {sustained * 1000:.1f} us")
    print(f"with the state fed back through the host: {through_host * 1000:.1f} us")
    return step <= goal


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else "the goal is missed")
