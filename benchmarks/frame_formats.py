"""The GPU time of `camera` for each format: a 1080p frame to a 640x640 letterbox in FP16, ahead of one convolution.

Needs a GPU. Usage: frame_formats.py FOLDER [build|time], by default both. Exits with 1 if UYVY, I420, grey or a
region takes over 1.15 times the slowest of the other formats.
"""

import statistics
import sys
from pathlib import Path

import numpy as np
import onnx
from workbench import build_all, this_gpu, write_recipe

import trtbuild
from trtbuild.board.runtime.measure import measure_profile

USUAL = {kind: {"format": kind} for kind in ("bgr", "rgba", "nv12", "yuyv")}
OTHERS = {kind: {"format": kind} for kind in ("uyvy", "i420", "grey")}
OTHERS["region"] = {"format": "nv12", "region": [161, 90, 1600, 900]}
ROUNDS = 3
NETWORK = """<ir_version: 8, opset_import: ["": 13]>
net (float[1,3,640,640] x) => (float[1,16,1,1] y) {
    a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)
    y = GlobalMaxPool(a)
}"""


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = onnx.parser.parse_model(NETWORK)
    weights = np.random.default_rng(0).normal(0, 0.2, (16, 3, 3, 3)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "model.onnx")
    shared = {"source": {"kind": "onnx", "model": "model.onnx"}, "precision": "fp16", "targets": [this_gpu(folder)]}
    frame = {"width": 1920, "height": 1080, "resize": "letterbox"}
    build_all(folder, [write_recipe(folder, n, camera=frame | own, **shared) for n, own in (USUAL | OTHERS).items()])


def compute_ms(engine: object) -> float:
    found = measure_profile(engine, "default", 100)
    return found["shares"]["compute"] * found["ms"]["p50"]


def time_all(folder: Path) -> bool:
    """Each round loads its engines anew, because measuring leaves a profiler on the context."""
    rounds = [{n: compute_ms(trtbuild.load(folder / n / "here")) for n in USUAL | OTHERS} for _ in range(ROUNDS)]
    times = {name: statistics.median(each[name] for each in rounds) for name in USUAL | OTHERS}
    for name, ms in times.items():
        print(f"{name:8} {ms * 1000:6.1f} us")
    return max(times[name] for name in OTHERS) <= 1.15 * max(times[name] for name in USUAL)


if __name__ == "__main__":
    place, steps = Path(sys.argv[1]).resolve(), sys.argv[2:] or ["build", "time"]
    if "build" in steps:
        build(place)
    if "time" in steps:
        sys.exit(not time_all(place))
