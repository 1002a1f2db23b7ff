"""Our INT8 and FP8 against FP16 and against ModelOpt's INT8 graph, by compute time on this machine's GPU.

Usage: int8_speed.py FOLDER modelopt|build|time MODEL:VARIANT...

MODEL is resnet50, small-yolo or encoder, at batch 16 with seeded weights. VARIANT is fp16, int8, fp8, or the name of a
graph that is quantized already, in FOLDER/MODEL.VARIANT.onnx.
`modelopt` needs no GPU: it writes FOLDER/MODEL.modelopt.onnx, with the interpreter in MODELOPT_PYTHON. `build` uses the
TensorRT of BUILD_ENGINE_PYTHON; set BUILDER=rtx for TensorRT-RTX. `time` takes turns among the engines.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from int8_models import BATCH, MODELS
from workbench import BUILD_ENGINE, this_gpu, write_recipe

from trtbuild.board.targets.probe import probe
from trtbuild.graph import files, types

TURNS = int(os.environ.get("TURNS", 3))


def run_modelopt(model: Path, samples: Path, out: Path) -> None:
    """With its defaults, but for FP32 scales and an opset that TensorRT 8.5 reads."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(model, scratch)  # it rewrites its input
        command = [os.environ.get("MODELOPT_PYTHON", sys.executable), "-m", "modelopt.onnx.quantization"]
        command += ["--onnx_path", copy, "--calibration_data_path", str(samples), "--output_path", str(out)]
        command += ["--quantize_mode", "int8", "--calibration_eps", "cpu", "--high_precision_dtype", "fp32"]
        subprocess.run([*command, "--opset", "13", "--log_level", "ERROR"], check=True)


def write_model(folder: Path, name: str) -> tuple[Path, Path]:
    model, samples = folder / f"{name}.onnx", folder / f"{name}.npy"
    if not model.exists():
        graph = MODELS[name]()
        np.save(samples, np.random.default_rng(0).random((2, *graph.inputs[0].shape[1:]), np.float32))
        files.save(graph, model, one_file=True)
    return model, samples


def target(folder: Path) -> dict:
    if os.environ.get("BUILDER") == "rtx":
        return {"target": this_gpu(folder)}
    (folder / "here.json").write_text(json.dumps(probe("here", "tensorrt").to_json()))
    return {"target": "here.json", "options": {"tactic_sources": []}}


def build(folder: Path, name: str, variant: str) -> None:
    model, samples = write_model(folder, name)
    settings = {"precision": variant} | ({} if variant == "fp16" else {"calibration": str(samples)})
    if variant not in ("fp16", "int8", "fp8"):
        model = model.with_suffix(f".{variant}.onnx")
        settings = {"precision": types.describe(model).quantized}
    source = {"kind": "onnx", "model": str(model)}
    recipe = write_recipe(
        folder, f"{name}-{variant}", source=source, checks=False, targets=[target(folder)], **settings
    )
    start = time.perf_counter()
    code = subprocess.run([*BUILD_ENGINE, str(recipe), "--out", str(folder), "--cache", str(folder / "cache")])
    print(f"{name} {variant}: exit code {code.returncode} after {time.perf_counter() - start:.0f} s", flush=True)


def bench(bundle: Path) -> dict:
    done = subprocess.run([*BUILD_ENGINE, "bench", str(bundle), "--json", "--count", "20"], stdout=subprocess.PIPE)
    (bundle.parent / "bench.json").write_bytes(done.stdout)
    return json.loads(done.stdout)["profiles"][0]


def main(folder: Path, action: str, wanted: list[list[str]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if action == "modelopt":
        for name in dict(wanted):
            model, samples = write_model(folder, name)
            np.save(batch := folder / "batch.npy", np.resize(rows := np.load(samples), (BATCH, *rows.shape[1:])))
            run_modelopt(model, batch, model.with_suffix(".modelopt.onnx"))
    elif action == "build":
        for name, variant in wanted:
            build(folder, name, variant)
    else:
        times: dict[str, list[float]] = {"-".join(each): [] for each in wanted}
        for _ in range(TURNS):
            for name in (name for name in times if (folder / name / "here").exists()):
                times[name].append(bench(folder / name / "here")["compute_ms"])
                print(f"{name}: median {statistics.median(times[name]):.4f} ms of {times[name]}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2], [word.split(":") for word in sys.argv[3:]])
