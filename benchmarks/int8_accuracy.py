"""What INT8 keeps of a trained model's accuracy on the CPU, and what the search costs, beside ModelOpt's defaults.

Usage: int8_accuracy.py FOLDER MODEL [ours] [modelopt]

MODEL is yolox-nano, yolo-fastest-xl, twinlitenet, resnet50 or vit-b. The first three are in BUILD_ENGINE_TEST_DATA. The
last two come from the hub, and need IMAGENET, a checkout of github.com/EliSchwartz/imagenet-sample-images; PICTURES of
it are scored (default 968), and 32 others calibrate. ModelOpt runs in the interpreter MODELOPT_PYTHON.
"""

import os
import resource
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from int8_speed import run_modelopt
from workbench import RECIPES, write_recipe

from trtbuild.accuracy.scoring import score
from trtbuild.board.formats.quantization import describe
from trtbuild.cli.progress import listener
from trtbuild.graph import files
from trtbuild.graph.session import Session
from trtbuild.pipeline.prepare import convert
from trtbuild.pipeline.setup import make_setup
from trtbuild.quantize.layers import measure_shapes
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.assembly import load_model
from trtbuild.stages.context import Context, Options
from trtbuild.stages.export.step import export
from trtbuild.stages.precision import own_pairs
from trtbuild.stages.score.step import fp32_score_of, on_cpu
from trtbuild.stages.setup import Setup
from trtbuild.store.journal import Journal

DATA = Path(os.environ.get("BUILD_ENGINE_TEST_DATA", RECIPES.parent.parent / "shared/data"))
HUB = {"resnet50": "microsoft/resnet-50", "vit-b": "google/vit-base-patch16-224"}
SMALL = {
    "yolox-nano": {"source": {"kind": "onnx", "model": str(DATA / "onnx/yolox-nano.onnx")}, "head": "yolox"},
    "twinlitenet": {"source": {"kind": "onnx", "model": str(DATA / "onnx/twinlitenet.onnx")}, "head": "semantic"},
    "yolo-fastest-xl": {
        "source": {"kind": "darknet"}
        | {kind: str(DATA / f"darknet/yolo-fastest-1.1-xl.{kind}") for kind in ("cfg", "weights")}
    },
}


def settings(folder: Path, name: str) -> dict:
    """No picture that calibrates is scored."""
    calibration, data = folder / f"{name}-calibration", folder / f"{name}-data"
    if name == "twinlitenet":
        roads = sorted((DATA / "roads").iterdir())
        copy(roads[::2], calibration)
        copy(roads[1::2], data)
        return SMALL[name] | {"calibration": str(calibration), "checks": {"samples": str(data)}}
    if name in SMALL:
        model, calibration, data = SMALL[name], DATA / "coco/images/calibration", DATA / "coco/data.yaml"
    else:
        model = {"source": {"kind": "pytorch", "model": f"hf://{HUB[name]}"}}
        pictures = sorted(Path(os.environ["IMAGENET"]).glob("n*.JPEG"))
        order = np.random.default_rng(0).permutation(len(pictures))
        copy([pictures[number] for number in order[:32]], calibration)
        for number in order[32:][: int(os.environ.get("PICTURES", 968))]:
            copy([pictures[number]], data / str(number))
    return model | {"calibration": str(calibration), "accuracy": {"data": str(data), "max_drop": 0.01}}


def copy(pictures: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for picture in pictures:
        if not (folder / picture.name).exists():
            shutil.copy(picture, folder)


def lane_iou(setup: Setup, path: Path) -> float:
    """Of the lane masks, against the FP32 model's."""
    sessions = Session(load_model(setup.network)), Session(files.load(path))
    first, second = np.array([[s.run(feed)["ll"].argmax(1) for feed in setup.samples.feeds(0)] for s in sessions])
    return (first & second).sum() / (first | second).sum()


def ours(context: Context, setup: Setup) -> None:
    start = time.process_time()
    converted = convert(context, setup)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"ours: {seconds:.0f} CPU seconds with the scoring, {peak:.0f} MB at most")
    print(*describe(converted.decisions["quantization"], "int8"), sep="\n")
    if context.recipe.accuracy:
        print("ours:", on_cpu(context, fp32_score_of(context, setup), converted.graph, converted.model).figures.line)
    else:
        print(f"ours: lane IoU {lane_iou(setup, converted.model.path):.3f}")


def modelopt(context: Context, setup: Setup, folder: Path) -> None:
    plain, samples, out = (folder / f"{context.recipe.name}.{end}" for end in ("onnx", "npy", "modelopt.onnx"))
    graph, feeds = load_model(setup.network), list(setup.calibration.feeds(0))
    files.save(graph, plain, one_file=True)
    np.save(samples, np.concatenate([feed[graph.inputs[0].name] for feed in feeds]))
    run_modelopt(plain, samples, out, opset=graph.opset)
    share = own_pairs(files.load(out), measure_shapes(files.load(out), feeds[0]))["quantization"]["share"]
    if context.recipe.accuracy:
        found = score(fp32_score_of(context, setup).spec, Session(files.load(out)).run).score
        print(f"ModelOpt: {found.metric} {found.value:.4f}, {share:.1%} in int8")
    else:
        print(f"ModelOpt: lane IoU {lane_iou(setup, out):.3f}, {share:.1%} in int8")


def main(folder: Path, name: str, tools: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    recipe = write_recipe(folder, name, precision="int8", **settings(folder, name))
    context = Context(load_recipe(recipe), Options(cache=folder / "cache"), Journal(listener(False)))
    setup = make_setup(context, export(context))
    if "ours" in tools:
        ours(context, setup)
    if "modelopt" in tools:
        modelopt(context, setup, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2], sys.argv[3:] or ["ours", "modelopt"])
