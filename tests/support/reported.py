"""Bundles and results for the tests of reports and consumer configs. The plans in them are made up."""

import os
import subprocess
from pathlib import Path

import numpy as np

from support.bundles import compile_library, make_bundle, sha256
from support.needs import need
from support.plans import container_plan
from trtbuild import pictures
from trtbuild.board.formats.samples_file import REFERENCES
from trtbuild.board.job.gpu_checks.references import Case, References
from trtbuild.board.targets import Target

IMAGE = {"channels": "rgb", "fill": 127.5, "mean": [0.0], "resize": "stretch", "scale": 1 / 255, "std": [1.0]}
DETECT = {"score": 0.25, "iou": 0.45, "max_detections": 4}
PASSED = [{"id": name, "status": "pass"} for name in ("parity", "batch-invariance", "gpu-run")]
NO_GPU = [*PASSED[:2], {"id": "gpu-run", "status": "skipped", "actual": "there is no GPU"}]


def tensor(name, mode, dtype, *shape):
    return {"name": name, "mode": mode, "dtype": dtype, "shape": list(shape)}


def profile(index, low, high, **rests):
    shapes = {name: {"min": [low, *rest], "opt": [high, *rest], "max": [high, *rest]} for name, rest in rests.items()}
    return {"name": f"p{index}", "index": index, "shapes": shapes}


DETECTIONS = [
    tensor("num_detections", "output", "int32", -1, 1),
    tensor("boxes", "output", "float32", -1, 4, 4),
    tensor("scores", "output", "float32", -1, 4),
    tensor("classes", "output", "int32", -1, 4),
]


def bundle(name="net", target="orin", version="8.6.13.3", folder=None, **changes):
    """By default it passes every check, for a target that its manifest describes."""
    described = Target(target, "tensorrt", version, ("8.7",), arch="x86_64", os="linux").to_json()
    changes = {"checks": PASSED, "model": {}, "environment": {"arch": "x86_64", "gpu": "Orin"}, **changes}
    folder = folder or Path("artifacts", name, target)
    return make_bundle(folder, container_plan(version), name=name, target=described, **changes)


def detector(image=(), model=(), engine=(), **changes):
    """It takes 64x48 pictures, up to 4 at a time."""
    tensors = [tensor("images", "input", "float32", -1, 3, 48, 64), *DETECTIONS]
    engine = {"tensors": tensors, "profiles": [profile(0, 1, 4, images=(3, 48, 64))], **dict(engine)}
    model = {"labels": ["cat", "dog"], "image": {**IMAGE, **dict(image)}, "detect": DETECT, **dict(model)}
    return bundle(engine=engine, model=model, **changes)


def answer(*rows):
    """A detector's outputs for one picture. Each row is class, score, x1, y1, x2, y2."""
    table = np.array([*rows, *[[0] * 6] * (4 - len(rows))], np.float32)[None]
    counts, classes = np.array([[len(rows)]], np.int32), table[..., 0].astype(np.int32)
    return {"num_detections": counts, "boxes": table[..., 2:], "scores": table[..., 1], "classes": classes}


def scene(task):
    """Final outputs for a 64x48 input, and the manifest's `model`. Whatever is found lies in (8, 8) to (40, 32)."""
    head = {"task": task, "input": [64, 48], "outputs": ["y"], "forms": [{"classes": 2}]}
    model = {"labels": ["cat", "dog"], "image": IMAGE, "head": head, "detect": None}
    if task == "classify":
        return {"y": np.array([[0.25, 0.75]], np.float32)}, model
    if task == "semantic":
        mask = np.zeros((1, 48, 64), np.int32)
        mask[:, 8:32, 8:40] = 1
        return {"y": mask}, {**model, "segment": {"dtype": "int32"}}
    points = np.ones((1, 4, 17, 3), np.float32)
    points[..., :2] = np.linspace((10, 10), (38, 30), 17)
    extras = {
        "detect": {},
        "segment": {"masks": np.ones((1, 4, 1), np.float32), "mask_prototypes": np.ones((1, 1, 12, 16), np.float32)},
        "pose": {"keypoints": points},
        "obb": {"rotated_boxes": np.array([[[24, 20, 24, 8, 0.5]] * 4], np.float32)},
    }
    return {**answer((1, 0.75, 8, 8, 40, 32)), **extras[task]}, {**model, "detect": DETECT}


def references(picture, expected, name="street.jpg", image=()):
    feed, _ = pictures.to_input(picture, (1, 3, 48, 64), "float32", {**IMAGE, **dict(image)})
    found = References(["images"], [[Case(name, {"images": feed}, expected)]])
    found.write(REFERENCES)
    return found, {REFERENCES: Path(REFERENCES).read_bytes()}


def plugins(sources, **record):
    """The keywords that give a bundle these libraries: C source by file name."""
    files = {f"plugins/{name}": compile_library(name, source).read_bytes() for name, source in sources.items()}
    record = {"arch": "x86_64", "build_type": "Release", "cxx_flags": ["-O3"], "cuda_flags": [], **record}
    return {"files": files, "plugins": [{"file": n, "sha256": sha256(data), **record} for n, data in files.items()]}


def result(*outcomes, name="net", **changes):
    """A line of `build --json`. Each outcome is a bundle's path, or the entry itself."""
    entries = [{"target": x.name, "bundle": str(x)} if isinstance(x, Path) else x for x in outcomes]
    stages = [{"stage": "export", "outcome": "built", "reason": "first build", "seconds": 2.0}]
    return {"recipe": "recipe.yaml", "name": name, "exit_code": 0, "targets": entries, "stages": stages, **changes}


def timing(name, p50, p99):
    times = {"count": 200, "mean": p50, "min": p50, "p50": p50, "p99": p99, "max": p99}
    return {"profile": name, "shapes": {"x": [1, 3]}, "ms": times, "samples_per_second": 1000 / p50}


def run_chromium(page, *options):
    program = need("chromium", "reports")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    command = [program, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={Path('profile').absolute()}"]
    command += [*options, Path(page).absolute().as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
