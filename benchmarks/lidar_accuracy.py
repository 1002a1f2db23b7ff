"""Trains a small lidar detector on made-up scenes, and takes both of its heads from `init` to a drawn result.

It prints each one's mAP in FP32, FP16 and INT8 on the CPU. BUILD_ENGINE_FRAMEWORK_PYTHON, or this interpreter, needs
torch. Usage: lidar_accuracy.py FOLDER [train]. With `train`, it only writes the models and the data.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from lidar_scenes import LABELS, make_scene, write_data
from workbench import BUILD_ENGINE, write_recipe

from trtbuild.board.clouds.pillars import Voxelizer, voxelize

LIDAR = {"range": [0, -24, -3, 48, 24, 1], "cell": [0.4, 0.4], "columns": ["x", "y", "z", "intensity"]}
VOXELIZER = Voxelizer(LIDAR["range"], LIDAR["cell"], (120, 120), 4, 3, points=12, pillars=2000)
TRAINING_SCENES = 400
STEPS = 1600
MODELS = {
    "pointpillars": (["pointpillar.onnx"], "labelled"),
    "centerpoint": (["pts_backbone_neck_head.onnx", "pts_voxel_encoder.onnx"], "labelled/nuscenes.json"),
}


def train(folder: Path) -> None:
    scenes = [make_scene(seed) for seed in range(TRAINING_SCENES)]
    pillars = [voxelize(scene.cloud[None], np.array([[len(scene.cloud)]]), VOXELIZER) for scene in scenes]
    np.savez(
        folder / "training.npz",
        pillars=np.concatenate([each[0] for each in pillars]),
        maps=np.concatenate([each[1] for each in pillars]),
        objects=np.concatenate([np.column_stack([x.boxes, x.classes, x.velocities]) for x in scenes], dtype=np.float32),
        owners=np.repeat(np.arange(len(scenes)), [len(scene.boxes) for scene in scenes]),
        range=LIDAR["range"],
    )
    python = os.environ.get("BUILD_ENGINE_FRAMEWORK_PYTHON", sys.executable)
    subprocess.run([python, Path(__file__).with_name("lidar_network.py"), folder, str(STEPS)], check=True)
    (folder / "training.npz").unlink()
    write_data(folder / "labelled", [make_scene(seed) for seed in range(10_000, 10_060)])
    write_data(folder / "calibration", [make_scene(seed) for seed in range(20_000, 20_024)])


def command(folder: Path, *arguments: object) -> str:
    words = [*BUILD_ENGINE, *map(str, arguments)]
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def first_recipe(folder: Path, head: str) -> dict:
    """As `init` writes it, with what no model's file says filled in."""
    path = folder / f"{head}.yaml"
    path.unlink(missing_ok=True)
    command(folder, "init", MODELS[head][0][0], "-o", path)
    recipe = yaml.safe_load(path.read_text())
    del recipe["schema"], recipe["name"]
    return recipe | {"lidar": LIDAR, "labels": LABELS, "checks": {"samples": "calibration/velodyne"}}


def measure(folder: Path, head: str) -> None:
    keys = first_recipe(folder, head) | {"accuracy": {"data": MODELS[head][1], "max_drop": 0.02}}
    for precision in ("fp32", "fp16", "int8"):
        name = f"{head}-{precision}"
        recipe = write_recipe(folder, name, **keys | {"precision": precision, "calibration": "calibration/velodyne"})
        is_built = subprocess.run([*BUILD_ENGINE, recipe], cwd=folder, stdout=subprocess.DEVNULL).returncode == 0
        figures = json.loads(command(folder, "eval", recipe, "--json"))
        print(f"{name}: {figures['metric']} {figures['value']:.3f}, {'built' if is_built else 'refused'}", flush=True)
    print(command(folder, "run", recipe, "labelled/velodyne/000000.bin", "--out", head))


if __name__ == "__main__":
    place = Path(sys.argv[1]).absolute()
    place.mkdir(parents=True, exist_ok=True)
    if not (place / "labelled").exists():
        train(place)
    for each in MODELS if sys.argv[2:] != ["train"] else ():
        measure(place, each)
