"""What FP16 and INT8 cost a trained ResNet-50, by the build's own checks on the CPU.

Usage: accuracy.py FOLDER. Seeded crops of its pictures are the samples, and other crops of them calibrate INT8. Needs
torch and transformers, here or in BUILD_ENGINE_FRAMEWORK_PYTHON, and downloads the model.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from workbench import BUILD_ENGINE, RECIPES, write_recipe

CROPS = 32
VARIANTS = {
    "fp16": {"precision": "fp16"},
    "int8-first-layers-fp32": {"precision": "int8", "keep_fp32": ["*/embedder/*", "*/stages.0/layers.0/*"]},
    "int8": {"precision": "int8"},
}


def write_crops(pictures: list[Path], folder: Path, seed: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(seed)
    for index in range(CROPS):
        picture = Image.open(pictures[index % len(pictures)]).convert("RGB")
        side = int(min(picture.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(size - side + 1)) for size in picture.size)
        picture.crop((left, top, left + side, top + side)).save(folder / f"{index}.png")


def main(folder: Path, pictures: list[Path]) -> None:
    write_crops(pictures, folder / "samples", 0)
    write_crops(pictures, folder / "calibration", 1)
    for name, settings in VARIANTS.items():
        calibration = {"calibration": "calibration"} if settings["precision"] == "int8" else {}
        common = {"extends": str(RECIPES / "resnet50.yaml"), "checks": {"samples": "samples"}}
        recipe = write_recipe(folder, name, **common, **settings, **calibration)
        command = [*BUILD_ENGINE, str(recipe), "--out", str(folder), "--cache", str(folder / "cache")]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            print(f"{name}: {done.stderr[done.stderr.find('error:') :]}")
            continue
        for check in json.loads((folder / name / "rtx/manifest.json").read_text())["checks"]:
            if check["id"] in ("source-parity", "parity"):
                print(f"{name}: {check['id']}, {check['actual']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sorted(Path(sys.argv[1]).iterdir()))
