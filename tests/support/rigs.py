"""Models of several cameras, and flat pictures and videos whose grey level says which one was fed where."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from support.graphs import normal, write_model
from trtbuild.pictures import video

# Each model gives back what it was fed.
MODELS = {
    "stereo": """net (float[N,3,24,40] left, float[N,3,24,40] right) => (float[N,6,24,40] y) {
        y = Concat<axis=1>(left, right) }""",
    "six": """net (float[6,3,24,40] views) => (float[1,6,3,24,40] y) {
        axes = Constant<value=int64[1]{0}>()
        y = Unsqueeze(views, axes) }""",
    "batches of six": """net (float[N,6,3,24,40] views, float[N,6,3,3] k) => (float[N,6,3,24,40] y, float[N,54] z) {
        y = Relu(views)
        z = Flatten(k) }""",
    "state": "net (float[1,3,24,40] state, float[1,3,24,40] x) => (float[1,3,24,40] y) { y = Add(x, state) }",
}


def write_rig(name):
    return write_model(MODELS[name])


def write_picture(path, level):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (48, 32), (level,) * 3).save(path, "PNG")
    return Path(path)


def write_video(path, levels):
    with video.writing(Path(path), Fraction(25)) as add:
        for level in levels:
            add(Image.new("RGB", (48, 32), (level,) * 3))
    return Path(path)


def levels_of(pictures):
    """The grey level of each 24x40 picture in a float tensor."""
    return (np.reshape(pictures, (-1, 3 * 24 * 40)).mean(1) * 255).tolist()


def rig_samples():
    """A recipe's `checks` for any of `MODELS`: twelve smooth pictures, and the cameras' matrices."""
    Path("in").mkdir()
    for index in range(12):
        coarse = np.random.default_rng(index).integers(0, 256, (4, 6, 3), np.uint8)
        Image.fromarray(coarse).resize((96, 64)).save(f"in/{index}.png")
    if "k" in [x.name for x in onnx.load("model.onnx").graph.input]:
        for index in (0, 6):
            np.savez(f"in/{index}.npz", k=normal(6, 3, 3, seed=index))
    return {"samples": "in"}
