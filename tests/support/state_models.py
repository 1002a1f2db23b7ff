"""Small models with each kind of state, and the plain loops that say what they must give."""

from pathlib import Path

import numpy as np
import onnxruntime

from support.graphs import normal, write_model

PORTRAIT = """state: {input.1: {from: Identity, into: {axis: 3, start: 3, stop: 4}}}
image: {resize: stretch, channels: bgr, scale: 0.017, mean: [1.76698, 1.98526, 2.10256]}"""


def running_average(path="model.onnx"):
    """A step adds less than FP16 can hold, long before the average is reached."""
    text = """net (float[1,2,4,4] x, float[1,2,4,4] state) => (float[1,2,4,4] state_out) {
        features = Conv(x, w, b)
        decay = Mul(state, keep)
        gain = Mul(features, take)
        state_out = Add(decay, gain)
    }"""
    rates = {"keep": np.float32(0.999), "take": np.float32(0.001)}
    return write_model(text, path, w=normal(2, 2, 1, 1) / 10, b=np.ones(2, np.float32), **rates)


def recurrent(path="model.onnx", width=16):
    text = f"""net (float[1,8] x, float[1,{width}] h) => (float[1,4] y, float[1,{width}] h_next) {{
        seen = MatMul(x, w)
        kept = MatMul(h, u)
        sum = Add(seen, kept)
        h_next = Tanh(sum)
        y = MatMul(h_next, v)
    }}"""
    return write_model(text, path, w=normal(8, width) / 3, u=normal(width, width) / 8, v=normal(width, 4) / 4)


def matting(path="model.onnx"):
    """Its state starts as one value, and a ratio decides its later size."""
    text = """net (float[b,3,h,w] src, float[b,c,h1,w1] r1i, float[1] downsample_ratio)
            => (float[b,1,h2,w2] pha, float[b,4,h2,w2] r1o) {
        scales = Concat<axis=0>(ones, downsample_ratio, downsample_ratio)
        small = Resize(src, , scales)
        features = Conv(small, w1)
        size = Shape(features)
        past = Expand(r1i, size)
        half = Mul(past, factor)
        sum = Add(features, half)
        r1o = Tanh(sum)
        pha = Conv(r1o, w2)
    }"""
    constants = {"ones": np.ones(2, np.float32), "factor": np.float32(0.5)}
    return write_model(text, path, w1=normal(4, 3, 1, 1), w2=normal(1, 4, 1, 1), **constants)


def write_frames(folder, count, seed=0, **shapes):
    """One file for each step, named so that only a natural order is right. Returns the feeds."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    frames = [{name: normal(*shape, seed=1000 * seed + n) for name, shape in shapes.items()} for n in range(count)]
    for number, frame in enumerate(frames):
        np.savez(f"{folder}/{number}.npz", **frame)
    return frames


def plain_loop(path, frames, state, advance):
    """Each step's outputs, from ONNX Runtime and none of our code. `advance` gives the next state."""
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    names = [y.name for y in session.get_outputs()]
    for frame in frames:
        outputs = dict(zip(names, session.run(None, frame | state), strict=True))
        state = advance(state, frame, outputs)
        yield outputs


def fed_back(**pairs):
    return lambda _state, _frame, outputs: {name: outputs[output] for name, output in pairs.items()}


def policy_loop(path, observations):
    zeros = np.zeros((1, 64), np.float32)
    frames = ({"obs": row[None]} for row in observations)
    steps = plain_loop(path, frames, {"h": zeros, "c": zeros}, fed_back(h="h_next", c="c_next"))
    return np.concatenate([outputs["action"] for outputs in steps])


def portrait_loop(path, pictures):
    """Each step's mask. `pictures` are [1, 224, 224, 3], as the model sees them."""
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    mask = np.zeros((1, 224 * 224), np.float32)
    for picture in pictures:
        (mask,) = session.run(None, {"input.1": np.concatenate([picture, mask.reshape(1, 224, 224, 1)], axis=3)})
        yield mask


def portrait_errors(path, pictures, masks):
    """The mean error of each mask, against ONNX Runtime's step from the mask before it.

    A loop of its own would part from an engine's masks: where the model is unsure, it makes TF32's rounding grow.
    """
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    last = np.zeros((1, 224 * 224), np.float32)
    for picture, mask in zip(pictures, masks, strict=True):
        (expected,) = session.run(None, {"input.1": np.concatenate([picture, last.reshape(1, 224, 224, 1)], axis=3)})
        yield np.abs(mask - expected).mean()
        last = mask.copy()


def portrait_pictures(data, count):
    """A window that wanders over a picture of a person."""
    from PIL import Image

    pixels = np.asarray(Image.open(data / "images/person.jpg").convert("RGB").resize((330, 256)), np.float32)
    pixels = (pixels[..., ::-1] - np.float32([103.94, 116.78, 123.68])) * np.float32(0.017)
    return (np.ascontiguousarray(pixels[None, n % 31 : n % 31 + 224, n % 97 : n % 97 + 224]) for n in range(count))
