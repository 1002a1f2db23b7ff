"""ResNet-50 FP16 serving batch 1 and 8: one profile against `--tune`, and a first start-up against a second.

Needs a GPU, PyTorch and torchvision. The weights are seeded.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torchvision
from workbench import build_all, build_tuned, this_gpu, write_recipe

import trtbuild
from trtbuild.board.runtime.measure import time_calls

START = """
import sys, time
start = time.perf_counter()
import numpy, trtbuild
engine = trtbuild.load(sys.argv[1], cache=sys.argv[2])
loaded = time.perf_counter()
engine.infer(numpy.zeros((1, 3, 224, 224), "float32"))
print([time.perf_counter() - start, time.perf_counter() - loaded])
"""


def report_starts(folder: Path) -> None:
    """The medians of three pairs, each with an empty cache of kernels and then a full one."""
    pairs = []
    for pair in range(3):
        command = [sys.executable, "-c", START, folder / "here", folder / f"kernels-{pair}"]
        pairs.append([json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(2)])
    for label, first, second in zip(("the program's start", "the end of load"), *np.median(pairs, 0), strict=True):
        print(
            f"{folder.name}, first result from {label}: {first:.2f} s, then {second:.2f} s, {first / second:.1f} times"
        )


def main(folder: Path) -> None:
    torch.manual_seed(0)
    network, axes = torchvision.models.resnet50(zero_init_residual=False).eval(), {"x": {0: "N"}, "y": {0: "N"}}
    example, model = (torch.zeros(1, 3, 224, 224),), str(folder / "resnet50.onnx")
    torch.onnx.export(network, example, model, input_names=["x"], output_names=["y"], dynamic_axes=axes, dynamo=False)
    settings = {
        "source": {"kind": "onnx", "model": model},
        "precision": "fp16",
        "profiles": {"all": {"batch": [1, 8, 8]}},
        "checks": False,
        "targets": [this_gpu(folder)],
    }
    fixed = {**settings, "profiles": {"one": {"batch": 1}}}
    build_all(folder, [write_recipe(folder, "plain", **settings), write_recipe(folder, "fixed", **fixed)])
    for name in ("plain", "fixed"):
        report_starts(folder / name)

    build_tuned(folder, "tuned", **{key: settings[key] for key in ("source", "precision", "profiles")})
    plain, tuned = (trtbuild.load(folder / name / "here") for name in ("plain", "tuned"))
    for batch in (1, 8):
        x = np.random.default_rng(0).random((batch, 3, 224, 224), np.float32)
        bindings = [engine.context(engine._signature.choose({"x": x.shape})).bind(x) for engine in (plain, tuned)]
        before, after = (time_calls(binding.infer, 500)["p50"] for binding in bindings)
        context, route = bindings[0]._context, bindings[0]._route
        enqueued = time_calls(lambda c=context, r=route: (c._enqueue(r), c._stream.synchronize()), 500)["p50"]
        print(f"batch {batch}: one profile {before:.3f} ms ({enqueued:.3f} with no CUDA graph), tuned {after:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
