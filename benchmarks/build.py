"""YOLOv3 from ONNX to a published bundle against `polygraphy convert`, and a rebuild against a cold build."""

import compileall
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from workbench import BUILD_ENGINE, RECIPES, measure, shipped, write_recipe

PAIRS = 9


def main(folder: Path) -> None:
    compileall.compile_dir(RECIPES.parent / "convert", quiet=1)  # as pip does, and has done for Polygraphy
    places = ["--offline", "--out", str(folder / "out"), "--cache", str(folder / "cache")]

    def cold(recipe: Path) -> tuple[float, float]:
        for name in ("out", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        os.sync()
        return measure([*BUILD_ENGINE, str(recipe), *places])

    raw, model = write_recipe(folder, "raw", source=shipped("yolov3"), checks=False), str(folder / "yolov3.onnx")
    measure([*BUILD_ENGINE, "onnx", str(raw), "-o", model, "--offline", "--cache", str(folder / "cache")])
    recipe = write_recipe(folder, "yolov3", source={"kind": "onnx", "model": model}, checks=False)
    polygraphy = [str(Path(sys.executable).with_name("polygraphy")), "convert", model, "--convert-to", "trt"]
    polygraphy += ["-o", str(folder / "plain.engine")]
    environment = {**os.environ, "POLYGRAPHY_USE_TENSORRT_RTX": "1"}

    def plain() -> tuple[float, float]:
        (folder / "plain.engine").unlink(missing_ok=True)
        os.sync()
        return measure(polygraphy, env=environment)

    pairs = [(cold(recipe), plain()) for _ in range(PAIRS + 1)][1:]
    for index, unit in enumerate(("s", "MB")):
        ours, theirs = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        ratio = median(pair[0][index] / pair[1][index] for pair in pairs)
        print(f"ONNX to bundle {ours:.2f} {unit}, polygraphy convert {theirs:.2f} {unit}: {ratio:.2f} times")

    first = cold(RECIPES / "yolov3.yaml")[0]
    again = median(measure([*BUILD_ENGINE, str(RECIPES / "yolov3.yaml"), *places])[0] for _ in range(PAIRS))
    print(f"recipes/yolov3.yaml cold {first:.1f} s, unchanged {again:.2f} s: {first / again:.0f} times faster")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
