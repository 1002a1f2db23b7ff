"""Small labelled data sets, and a classifier that names a picture's strongest colour."""

import json
from pathlib import Path

import numpy as np
from onnx import helper
from PIL import Image

from support.small_models import save_model, write_recipe
from trtbuild.accuracy.records import make_spec
from trtbuild.recipe.pictures import Image as Settings
from trtbuild.tasks.registry import host_task

COLOURS = ["red", "green", "blue"]


def picture(path, size=(64, 48), colour=(0, 0, 0)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, tuple(colour)).save(path)
    return Path(path)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(path)


def trial(place, task="detect", classes=3, labels=None, size=(64, 48), batch=1, head=None, class_map=None, **model):
    """Of a model that decodes its own results, and takes pictures of `size`."""
    shape = [batch, 3, size[1], size[0]]
    described = {"task": task, "classes": classes, "input": list(size), "outputs": ["y"], **(head or {})}
    decodes = {"segment": {"dtype": "int32"}} if task == "semantic" else {"detect": {"classes": None}}
    model = {
        "labels": labels,
        "image": Settings(resize="letterbox").model_dump(),
        "head": described,
        **decodes,
        **model,
    }
    inputs = [{"name": "x", "dtype": "float32", "shape": shape}]
    if camera := model.get("camera"):
        inputs = [{"name": "frame", "dtype": "uint8", "shape": [batch, *camera["shape"]]}]
    profile = {"shapes": {inputs[0]["name"]: dict.fromkeys(("min", "opt", "max"), inputs[0]["shape"])}}
    return make_spec(
        Path(place), model, inputs, [{"name": "y", "shape": [batch, 1]}], profile, Path("digests"), class_map
    )


def read_data(place, task, outputs=()):
    return host_task({"head": {"task": task, "outputs": outputs}}).read_data(place)


def answering(answers):
    """A model that gives these outputs in turn, whatever it is fed."""
    waiting = iter(answers)
    return lambda feed: next(waiting)


def detections(rows, **more):
    """Each row is class, score, x1, y1, x2, y2."""
    rows = np.array(rows, np.float32).reshape(1, -1, 6)
    found = {"classes": rows[..., 0].astype(np.int32), "scores": rows[..., 1], "boxes": rows[..., 2:]}
    return {"num_detections": np.array([[rows.shape[1]]]), **found, **{k: np.array(v)[None] for k, v in more.items()}}


def colour_recipe(offset=0.0, **keys):
    """Nine of its ten pictures are named rightly. A large `offset` leaves FP16 too coarse to tell the colours apart."""
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["mean"], "pool"),
        helper.make_node("Flatten", ["mean"], ["flat"], "flatten"),
        helper.make_node("Gemm", ["flat", "w", "offset"], ["y"], "scores"),
    ]
    save_model(nodes, [3, 8, 8], [3], w=np.eye(3), offset=np.full(3, offset))
    for number in range(10):
        colour = 100 + 60 * np.eye(3, dtype=int)[number % 3]
        picture(f"data/{COLOURS[number % 3 if number < 9 else 1]}/{number}.png", (8, 8), colour)
    return write_recipe(**{"head": "classifier", "labels": COLOURS, "checks": False, "accuracy": "data", **keys})


def write_target(gpu):
    """TensorRT-RTX on this GPU, listed or not."""
    own = [gpu.compute_capability]
    return str(
        write("pc.json", {"preset": "rtx", "compute_capabilities": own, "unlisted_gpus": own * (own == ["9.0"])})
    )
