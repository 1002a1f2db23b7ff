"""A project with a task of its own: a model that steers from 16 numbers, a sibling module and a data file."""

import json
from pathlib import Path

import numpy as np
from onnx import helper

from support.small_models import save_model, write_recipe

TASK = """\
import json
from pathlib import Path

import trtbuild
from units import to_degrees


class Steering(trtbuild.Task):
    limit = 0.5
    metric = "MAE"
    unit = "degrees"

    def __init__(self, offset=0):
        self.offset = offset

    def decode(self, outputs):
        gain = json.loads((Path(__file__).parent / "tables" / "wheel.json").read_text())["gain"]
        return to_degrees(float(outputs["y"][0])) * gain + self.offset

    def loss(self, reference, result):
        return abs(reference - result)

    def describe(self, result):
        return {"degrees": result}

    def read_labels(self, path):
        return json.loads((path / "angles.txt").read_text())

    def canvas(self, inputs):
        from PIL import Image

        return Image.new("RGB", (200, 100))

    def draw(self, pen, result, at):
        pen.line([at(100, 100), at(100 + result, 40)], fill="red", width=8)
"""
PLAINEST = """\
import trtbuild


class Steering(trtbuild.Task):
    limit = 0.01

    def decode(self, outputs):
        return float(outputs["y"][0])

    def loss(self, reference, result):
        return abs(reference - result)
"""
HEAD = {"use": "task/steering.py:Steering"}
COUNT = 16
_FIRST = np.random.default_rng(0).normal(0, 0.3, (16, 32))
_SECOND = np.random.default_rng(1).normal(0, 0.2, (32, 2))


def sample(number):
    return np.random.default_rng(100 + number).random(16, np.float32)


def degrees(number):
    return float((np.maximum(sample(number) @ _FIRST, 0) @ _SECOND)[0] * 10 * 2)


def write_task(source=TASK, folder="task", factor=10):
    Path(folder, "tables").mkdir(parents=True, exist_ok=True)
    Path(folder, "steering.py").write_text(source)
    Path(folder, "units.py").write_text(f"def to_degrees(value):\n    return value * {factor}\n")
    Path(folder, "tables/wheel.json").write_text('{"gain": 2}')
    Path(folder, "notes.txt").write_text("nothing reads this")


def write_project(source=TASK, **keys):
    """Every label is one degree off the model's answer."""
    nodes = [
        helper.make_node("MatMul", ["x", "w1"], ["a"], "first"),
        helper.make_node("Relu", ["a"], ["b"], "relu"),
        helper.make_node("MatMul", ["b", "w2"], ["y"], "second"),
    ]
    save_model(nodes, [16], [2], w1=_FIRST, w2=_SECOND)
    write_task(source)
    Path("data").mkdir(exist_ok=True)
    Path("samples").mkdir(exist_ok=True)
    for number in range(COUNT):
        np.save(f"data/{number}.npy", sample(number))
        np.save(f"samples/{number}.npy", sample(COUNT + number))
    Path("data/angles.txt").write_text(json.dumps({f"{n}.npy": degrees(n) + 1 for n in range(COUNT)}))
    return write_recipe(**{"head": HEAD, "checks": {"samples": "samples"}, **keys})
