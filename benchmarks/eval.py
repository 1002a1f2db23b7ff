"""The CPU time and peak memory of a cold `eval`, from 500 to 5,000 pictures.

Usage: python benchmarks/eval.py [yolo] [coco]

The detector is one seeded convolution in FP16, so that most of the time is our own: reading, two runs, matching and the
confidence interval. Each picture has 7 labels, as in COCO, and up to 100 detections. Exits with 1 if the time for a
picture grows by more than half, or the memory by more than a quarter.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from workbench import BUILD_ENGINE, write_recipe

SIZES = (50, 500, 5000)  # the first only tells the time to start
CLASSES, OBJECTS, WIDTH, HEIGHT = 10, 7, 160, 120


def write_detector(folder: Path) -> Path:
    filters = CLASSES + 5
    (folder / "net.cfg").write_text(
        f"[net]\nwidth=64\nheight=64\nchannels=3\n[convolutional]\nfilters={filters}\nsize=8\nstride=8\n"
        f"activation=linear\n[yolo]\nmask=0\nanchors=24,24\nclasses={CLASSES}\nnum=1\n"
    )
    weights = np.random.default_rng(0).normal(0, 0.05, filters * (1 + 3 * 8 * 8)).astype(np.float32)
    (folder / "net.weights").write_bytes(np.array([0, 2, 0, 0, 0], np.int32).tobytes() + weights.tobytes())
    source = {"kind": "darknet", "cfg": "net.cfg", "weights": "net.weights"}
    return write_recipe(folder, "net", source=source, precision="fp16", detect={"score": 0.01, "candidates": 128})


def write_data(folder: Path, count: int) -> dict[str, Path]:
    random, annotations = np.random.default_rng(0), []
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number in range(count):
        Image.fromarray(random.integers(0, 256, (9, 12, 3), np.uint8)).resize((WIDTH, HEIGHT)).save(
            folder / f"images/{number}.jpg"
        )
        rows = np.c_[random.integers(CLASSES, size=OBJECTS), random.uniform(0.25, (0.75, 0.75, 0.5, 0.5), (OBJECTS, 4))]
        np.savetxt(folder / f"labels/{number}.txt", rows, "%.4g")
        for category, x, y, w, h in (rows * (1, WIDTH, HEIGHT, WIDTH, HEIGHT)).round(2).tolist():
            outline = [random.uniform(0, HEIGHT, 48).round(2).tolist()]  # as long as COCO's, to be read past
            found = {"image_id": number, "category_id": int(category), "bbox": [x - w / 2, y - h / 2, w, h]}
            annotations.append(json.dumps({**found, "segmentation": outline}))
    images = json.dumps([{"id": number, "file_name": f"{number}.jpg"} for number in range(count)])
    categories = json.dumps([{"id": number, "name": f"kind {number}"} for number in range(CLASSES)])
    text = f'{{"images": {images}, "categories": {categories}, "annotations": [{", ".join(annotations)}]}}'
    (folder / "coco.json").write_text(text)
    return {"yolo": folder / "images", "coco": folder / "coco.json"}


def run(recipe: Path, data: Path, count: int) -> tuple[float, float]:
    """CPU seconds, and megabytes. A small process stands between, as a child's peak starts from its parent's size."""
    with tempfile.TemporaryDirectory() as cache:
        command = [*BUILD_ENGINE, "eval", str(recipe), "--data", str(data), "--cache", cache, "--json"]
        done = subprocess.run([sys.executable, "-c", _MEASURED, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    figures, usage = map(json.loads, done.stdout.splitlines())
    assert figures["samples"] == count and figures["source"] > 0
    return usage[0], usage[1] / 1e3


_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([usage.ru_utime + usage.ru_stime, usage.ru_maxrss])
"""


def main(forms: list[str]) -> int:
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        recipe = write_detector(Path(scratch))
        data = {count: write_data(Path(scratch, str(count)), count) for count in SIZES}
        for form in forms:
            seconds, megabytes = zip(*(run(recipe, data[count][form], count) for count in SIZES), strict=True)
            small, large = ((seconds[n] - seconds[0]) / (SIZES[n] - SIZES[0]) for n in (1, 2))
            for count, spent, held in zip(SIZES, seconds, megabytes, strict=True):
                print(f"{form}: {count:5,} pictures  {spent:6.1f} CPU seconds  {held:4.0f} MB")
            growth = large / small, megabytes[2] / megabytes[1]
            print(f"{form}: the time for a picture grows {growth[0]:.2f} times, and memory {growth[1]:.2f}", flush=True)
            missed |= growth[0] > 1.5 or growth[1] > 1.25
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["yolo", "coco"]))
