"""Writes the graphs by which our INT8 and FP8 are timed against FP16 and ModelOpt. int8_engines.py then times them.

Usage: int8_speed.py FOLDER TARGET MODEL:VARIANT...

MODEL is resnet50, small-yolo or encoder, at batch 16 with seeded weights. VARIANT is fp16, int8, fp8 or modelopt, which
runs in the interpreter MODELOPT_PYTHON. Each is written to FOLDER/MODEL.VARIANT.onnx as TARGET would get it: use
jetson-agx-orin-5.1.2 for TensorRT 8.5, or rtx. This needs no GPU.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from int8_models import BATCH, MODELS
from workbench import BUILD_ENGINE, write_recipe

from trtbuild.graph import files


def run_modelopt(model: Path, samples: Path, out: Path, opset: int = 13) -> None:
    """With its defaults, but for FP32 scales and the opset. TensorRT 8.5 reads 13."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(model, scratch)  # it rewrites its input
        command = [os.environ.get("MODELOPT_PYTHON", sys.executable), "-m", "modelopt.onnx.quantization"]
        command += ["--onnx_path", copy, "--calibration_data_path", str(samples), "--output_path", str(out)]
        command += ["--quantize_mode", "int8", "--calibration_eps", "cpu", "--high_precision_dtype", "fp32"]
        subprocess.run([*command, "--opset", str(opset), "--log_level", "ERROR"], check=True)


def write_model(folder: Path, name: str) -> tuple[Path, Path]:
    model, samples = folder / f"{name}.onnx", folder / f"{name}.npy"
    if not model.exists():
        graph = MODELS[name]()
        np.save(samples, np.random.default_rng(0).random((2, *graph.inputs[0].shape[1:]), np.float32))
        files.save(graph, model, one_file=True)
    return model, samples


def write_graph(folder: Path, target: str, name: str, variant: str) -> None:
    model, samples = write_model(folder, name)
    out = model.with_suffix(f".{variant}.onnx")
    if variant == "modelopt":
        rows = np.load(samples)
        np.save(folder / "batch.npy", np.resize(rows, (BATCH, *rows.shape[1:])))
        run_modelopt(model, folder / "batch.npy", out)
        return
    settings = {"precision": variant} | ({} if variant == "fp16" else {"calibration": str(samples)})
    source = {"kind": "onnx", "model": str(model)}
    recipe = write_recipe(folder, f"{name}-{variant}", source=source, checks=False, targets=[target], **settings)
    subprocess.run([*BUILD_ENGINE, "onnx", str(recipe), "-o", str(out), "--cache", str(folder / "cache")], check=True)


if __name__ == "__main__":
    (place := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    for word in sys.argv[3:]:
        write_graph(place, sys.argv[2], *word.split(":"))
