"""Each model built plainly in FP16 and with --tune, and the two engines timed in turns. Needs a GPU.

Usage: tuning.py FOLDER build|time [MODEL...] [--standard [--timings FILE]] [--seconds N] [--loads N]

FOLDER/models holds MODEL.onnx for each. tuning_models.py writes those that have seeded weights. The trained ones are
TwinLiteNet, YOLOX-nano and YuNet, PP-OCRv6's small detector from the `rapidocr` wheel as text-detector.onnx, and
Yolo-Fastest XL as `build-engine onnx` writes it. `camera` is YOLOv3-608 with `camera` and `detect`, and `yolov3` is its
bare network. BUILD_ENGINE_TEST_DATA has the pictures for the checks. The target is TensorRT-RTX on this GPU.
Several `build`s may run side by side, and `time` runs alone. It exits with 1 if it misses a goal.

Three more are for --standard, which is the TensorRT of BUILD_ENGINE_PYTHON, with no tactic sources. `twinlitenet-8` is
at batch 8. `yolox-nano-auto` at batch 8, and `resnet50-auto`, which is int8_models.py's ResNet-50 at batch 16, have
`precision: auto` in place of --tune. Build one at a time, as other work on the GPU slows TensorRT 8 severalfold.
--timings is a timing cache as TensorRT writes it. The builds start from it, if it exists, and it is brought up to date.
"""

import argparse
import contextlib
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from int8_speed import write_model
from workbench import BUILD_ENGINE, RECIPES, shipped, this_gpu, write_recipe

from trtbuild.board.base.child import tensorrt_python
from trtbuild.board.builders.timing_cache import TimingCache
from trtbuild.board.formats import manifest
from trtbuild.board.job.machine import survey
from trtbuild.board.targets.probe import probe

TWELVE = [
    "twinlitenet",
    "text-detector",
    "resnet18",
    "resnet50",
    "efficientnet-b0",
    "yolov8s",
    "regnety-800mf",
    "yolo11n",
    "yolox-nano",
    "yolo-fastest-xl",
    "osnet",
    "yunet",
]
OTHERS = ["vit-s", "unet", "yolov3", "camera"]
GOALS = {"twinlitenet": 2.4, "text-detector": 1.45, "resnet18": 1.3, "twinlitenet-8": 1.15, "resnet50-auto": 1.35}
LEAST, MEAN, CAMERA = 0.99, 1.25, 1.12
DATA = Path(os.environ.get("BUILD_ENGINE_TEST_DATA", RECIPES.parent.parent / "shared/data"))
PICTURES = DATA / "coco/images/calibration"
PARTICULARS = {
    "twinlitenet": {"head": "semantic", "checks": {"samples": str(DATA / "roads")}},
    "text-detector": {"profiles": {"one": {"shapes": {"x": [1, 3, 640, 640]}}}},
    "yolox-nano": {"head": "yolox"},
    "yunet": {"image": {"channels": "bgr", "scale": 1}},
}


def with_batch(path: Path, batch: int) -> Path:
    """For a model whose Reshapes begin with its batch size of 1."""
    model = onnx.load(path)
    shapes = {node.input[1] for node in model.graph.node if node.op_type == "Reshape"}
    in_nodes = [
        node.attribute[0].t for node in model.graph.node if node.op_type == "Constant" and node.output[0] in shapes
    ]
    for tensor in [*in_nodes, *(each for each in model.graph.initializer if each.name in shapes)]:
        tensor.CopyFrom(onnx.numpy_helper.from_array(np.r_[batch, onnx.numpy_helper.to_array(tensor)[1:]], tensor.name))
    del model.graph.value_info[:]
    for value in [model.graph.input[0], *model.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_value = batch
    onnx.save(model, changed := path.with_stem(f"{path.stem}-{batch}"))
    return changed


def settings_of(folder: Path, name: str) -> dict:
    if name in ("yolov3", "camera"):
        camera = {"width": 1920, "height": 1080, "resize": "letterbox", "format": "bgr"}
        return {"source": shipped("yolov3")} | (
            {"camera": camera, "detect": {}} if name == "camera" else {"checks": False}
        )
    if name == "resnet50-auto":
        return resnet50_auto(folder)
    model = name.removesuffix("-8").removesuffix("-auto")
    path = folder / "models" / f"{model}.onnx"
    path = with_batch(path, 8) if model == "yolox-nano" or name.endswith("-8") else path
    settings = {"source": {"kind": "onnx", "model": str(path)}, "checks": {"samples": str(PICTURES)}}
    if name == "yolox-nano-auto":
        accuracy = {"data": str(DATA / "coco/data.yaml"), "max_drop": 0.01}
        settings |= {"precision": "auto", "calibration": str(PICTURES), "accuracy": accuracy}
    return settings | PARTICULARS.get(model, {})


def resnet50_auto(folder: Path) -> dict:
    """Half of the pictures calibrate, and the other half judge."""
    for number, picture in enumerate(sorted(PICTURES.iterdir())):
        half = folder / ("checks", "calibration")[number % 2]
        half.mkdir(exist_ok=True)
        shutil.copyfile(picture, half / picture.name)
    return {
        "source": {"kind": "onnx", "model": str(write_model(folder, "resnet50")[0])},
        "head": "classifier",
        "precision": "auto",
        "calibration": {"samples": str(folder / "calibration"), "seconds": 10},
        "checks": {"samples": str(folder / "checks")},
    }


def build(folder: Path, name: str, target: object, seconds: float | None) -> None:
    """The plain engine is only timed, and so is the bare YOLOv3. It comes last, to leave tuning nothing in a cache."""
    settings = {"precision": "fp16", **settings_of(folder, name), "targets": [target]}
    common = ["--out", str(folder), "--offline"]
    start = time.perf_counter()
    recipe = write_recipe(folder, name, **settings, tune={"seconds": seconds} if seconds else {})
    subprocess.run([*BUILD_ENGINE, recipe, *["--tune"] * (settings["precision"] != "auto"), *common], check=True)
    (folder / name / "seconds").write_text(f"{time.perf_counter() - start:.0f}")
    settings = {key: value for key, value in settings.items() if key not in ("calibration", "accuracy")}
    recipe = write_recipe(folder, f"{name}-plain", **settings | {"precision": "fp16", "checks": False})
    subprocess.run([*BUILD_ENGINE, recipe, *common], check=True)


@contextlib.contextmanager
def standard_target(folder: Path, timings: Path | None) -> Iterator[dict]:
    """This machine, as an entry of a recipe's `targets`."""
    target = probe("here", "tensorrt")
    (folder / "standard.json").write_text(json.dumps(target.to_json()))
    os.environ["BUILD_ENGINE_CACHE"] = str(folder / "cache")  # so that this machine's own timing cache stays as it is
    cache = TimingCache(str(folder / "cache"), survey(target, None), print)
    if timings and timings.exists():
        cache.save(timings.read_bytes())
    try:
        yield {"target": str(folder / "standard.json"), "options": {"tactic_sources": []}}
    finally:  # also after Ctrl-C
        cache.load()
        if timings and cache.data:
            timings.write_bytes(cache.data)


def bundle_of(folder: Path, name: str) -> Path | None:
    return next((path.parent for path in (folder / name).glob(f"*/{manifest.MANIFEST}")), None)


def time_all(folder: Path, names: list[str], loads: int) -> bool:
    pairs = {name: [bundle_of(folder, f"{name}-plain"), bundle_of(folder, name)] for name in names}
    pairs = {name: list(map(str, pair)) for name, pair in pairs.items() if all(pair)}
    command = [tensorrt_python(), str(Path(__file__).with_name("in_turns.py")), json.dumps(list(pairs.values()))]
    printed = subprocess.run([*command, str(loads)], check=True, stdout=subprocess.PIPE).stdout
    found = dict(zip(pairs, json.loads(printed), strict=True))
    print("| Model | Plain, ms | Tuned, ms | Times faster | Seconds to tune | Kept |")
    for name, (plain, tuned) in found.items():
        chosen = manifest.read(pairs[name][1])["tuning"]["chosen"]
        seconds = (folder / name / "seconds").read_text()
        print(f"| {name} | {plain:.3f} | {tuned:.3f} | {plain / tuned:.2f} | {seconds} | {chosen} |")
    gains = {name: plain / tuned for name, (plain, tuned) in found.items()}
    results = [(name, gain, gain >= GOALS.get(name, LEAST)) for name, gain in gains.items()]
    if set(TWELVE) <= gains.keys():
        mean = math.exp(statistics.mean(math.log(gains[name]) for name in TWELVE))
        results.append(("the geometric mean of the twelve", mean, mean >= MEAN))
    if {"camera", "yolov3"} <= found.keys():
        for whole, bare in ((0, 0), (1, 0), (1, 1)):
            ratio = found["camera"][whole] / found["yolov3"][bare]
            kinds = [("plain", "tuned")[index] for index in (whole, bare)]
            results.append((f"the {kinds[0]} camera engine over the {kinds[1]} bare network", ratio, ratio <= CAMERA))
    for what, value, is_met in results:
        print(f"{'met' if is_met else 'missed'}: {what}, {value:.3f}")
    return all(is_met for _, _, is_met in results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("step", choices=["build", "time"])
    parser.add_argument("models", nargs="*", default=TWELVE + OTHERS)
    parser.add_argument("--standard", action="store_true")
    parser.add_argument("--timings", type=Path)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--loads", type=int, default=1, help="of each engine; see in_turns.py")
    arguments = parser.parse_args()
    if arguments.step == "time":
        sys.exit(not time_all(arguments.folder, arguments.models, arguments.loads))
    with contextlib.ExitStack() as stack:
        if arguments.standard:
            here = stack.enter_context(standard_target(arguments.folder, arguments.timings))
        else:
            here = this_gpu(arguments.folder)
        for model in arguments.models:
            build(arguments.folder, model, here, arguments.seconds)
