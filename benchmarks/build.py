"""YOLOv3 from ONNX to a published bundle against `polygraphy convert`, and a rebuild against a cold build.

With the argument `convert`, only the first. Exits with 1 if that takes more than 1.3 times as long.
"""

import compileall
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from workbench import BUILD_ENGINE, RECIPES, measure, measure_with_cpu, shipped, write_recipe

PAIRS = 9
MOST_RATIO = 1.3


def main(folder: Path) -> None:
    compileall.compile_dir(RECIPES.parent / "convert", quiet=1)  # as pip does, and has done for Polygraphy
    places = ["--offline", "--out", str(folder / "out"), "--cache", str(folder / "cache")]

    def cold(recipe: Path) -> tuple[float, float, float]:
        for name in ("out", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        os.sync()
        return measure_with_cpu([*BUILD_ENGINE, str(recipe), *places])

    raw, model = write_recipe(folder, "raw", source=shipped("yolov3"), checks=False), str(folder / "yolov3.onnx")
    measure([*BUILD_ENGINE, "onnx", str(raw), "-o", model, "--offline", "--cache", str(folder / "cache")])
    recipe = write_recipe(folder, "yolov3", source={"kind": "onnx", "model": model}, checks=False)
    polygraphy = [str(Path(sys.executable).with_name("polygraphy")), "convert", model, "--convert-to", "trt"]
    polygraphy += ["-o", str(folder / "plain.engine")]
    environment = {**os.environ, "POLYGRAPHY_USE_TENSORRT_RTX": "1"}

    def plain() -> tuple[float, float, float]:
        (folder / "plain.engine").unlink(missing_ok=True)
        os.sync()
        return measure_with_cpu(polygraphy, env=environment)

    pairs = [(cold(recipe), plain()) for _ in range(PAIRS + 1)][1:]
    ratios = {}
    for index, unit in enumerate(("s", "MB", "CPU s")):
        ours, theirs = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        ratio = ratios[unit] = median(pair[0][index] / pair[1][index] for pair in pairs)
        print(f"ONNX to bundle {ours:.2f} {unit}, polygraphy convert {theirs:.2f} {unit}: {ratio:.2f} times")
    if ratios["s"] > MOST_RATIO:
        sys.exit(f"the goal is {MOST_RATIO} times")
    if sys.argv[1:] == ["convert"]:
        return

    first = cold(RECIPES / "yolov3.yaml")[0]
    again = median(measure([*BUILD_ENGINE, str(RECIPES / "yolov3.yaml"), *places])[0] for _ in range(PAIRS))
    print(f"recipes/yolov3.yaml cold {first:.1f} s, unchanged {again:.2f} s: {first / again:.0f} times faster")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
