"""The cost of the CPU checks.

`yolov3 OLD` times them in a cold build of recipes/yolov3.yaml, beside OLD, the `build-engine` of another release.
`samples` builds a small classifier with a pass on 500 and on 5,000 samples.
Exits with 1 if the checks take more than half of OLD's time, or if time or memory grows faster than it should.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import psutil
from PIL import Image
from workbench import BUILD_ENGINE, RECIPES, measure_with_cpu, write_recipe

MOST_OF_OLD = 0.5
FEW = 500
MANY = 5000
MOST_TIME = 1.2  # times the ratio of the samples
MOST_MEMORY = 1.25


def checks_of_yolov3(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds and CPU seconds, from the log's line for the graph to its line for the checks."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    places = ["--offline", "--cache", str(folder / "cache"), "-o", str(folder / "yolov3.onnx")]
    process = psutil.Popen([*command, "onnx", str(RECIPES / "yolov3.yaml"), *places], stderr=subprocess.PIPE, text=True)
    ends = {}
    for line in process.stderr:
        if line.startswith("built"):
            _, seconds, _, stage, *_ = line.split()
            ends[stage] = (float(seconds), sum(process.cpu_times()[:4]))
    if process.wait():
        sys.exit(f"failed: {' '.join(command)}")
    return ends["checks:"][0], ends["checks:"][1] - ends["graph:"][1]


def yolov3(folder: Path, old: str) -> bool:
    before = checks_of_yolov3([old], folder)
    now = checks_of_yolov3(BUILD_ENGINE, folder)
    for unit, theirs, ours in zip(("s", "CPU s"), before, now, strict=True):
        print(f"checks of YOLOv3: {ours:.1f} {unit} against {theirs:.1f} {unit}, {ours / theirs:.2f} times")
    return now[1] <= MOST_OF_OLD * before[1]


def write_classifier(folder: Path) -> None:
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
    net (float[N,3,64,64] x) => (float[N,10] y) {
        a = Conv<strides=[4,4]>(x, w)\n b = Relu(a)\n c = Flatten(b)\n y = MatMul(c, v)
    }""")
    random = np.random.default_rng(0)
    for name, shape in {"w": (8, 3, 4, 4), "v": (2048, 10)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(0, 0.1, shape).astype("f4"), name))
    onnx.save(model, folder / "small.onnx")


def samples(folder: Path) -> bool:
    write_classifier(folder)
    source = {"kind": "onnx", "model": "small.onnx"}
    settings = {"head": "classifier", "precision": "fp16", "passes": ["fold_constants"]}
    random = np.random.default_rng(0)
    costs = []
    for count in (FEW, MANY):
        (pictures := folder / str(count)).mkdir()
        for index in range(count):
            Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).save(pictures / f"{index}.png")
        recipe = write_recipe(folder, "small", source=source, checks={"samples": str(pictures)}, **settings)
        places = ["--out", str(folder / "out"), "--cache", str(folder / f"cache-{count}")]
        seconds, megabytes, cpu = measure_with_cpu([*BUILD_ENGINE, str(recipe), *places])
        print(f"{count:,} samples: {seconds:.1f} s, {cpu:.1f} CPU s, {megabytes:.0f} MB")
        costs.append((cpu, megabytes))
    time, memory = np.divide(costs[1], costs[0])
    return time <= MOST_TIME * MANY / FEW and memory <= MOST_MEMORY


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["yolov3", old]:
                sys.exit(not yolov3(Path(scratch), old))
            case ["samples"]:
                sys.exit(not samples(Path(scratch)))
            case _:
                sys.exit(__doc__)
