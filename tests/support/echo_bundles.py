"""Bundles for the C++ runtime's stand-in for TensorRT, and what its `exercise` must say of mistakes."""

import platform
from pathlib import Path

import numpy as np

from support.bundles import make_bundle
from trtbuild.recipe.pictures import Camera

MISTAKES = [
    "the engine has no profile 'rigs'",
    "inFlight is 0",
    "nv12, and the engine takes",
    "nv21, and the engine takes",
    "the frame has 1 planes",
    "plane 1 of 'frame' is a null pointer",
    "plane 0 of 'frame' has a pitch of 2",
    "is not memory that CUDA knows",
    "is in GPU memory",
    "reaches past the end of its allocation",
    "no profile takes float32 [1, 2, 2] for 'frame'",
    "the profile single does not take 2 of",
    "no frame was given for 'frame'",
    "a frame is not of this context's engine",
    "nothing was enqueued",
    "nothing is in flight",
    "1 runs are in flight already",
    "the engine has no output 'nothing'",
    "this engine gives no detections",
    "this engine gives no class masks",
]


def check_mistakes(output):
    lines = output.splitlines()
    assert [line for line, words in zip(lines, MISTAKES, strict=True) if line[0] != "2" or words not in line] == []


def camera_of(**keys):
    camera = Camera(**{"format": "nv12", "width": 20, "height": 6, **keys})
    return {**camera.model_dump(), "shape": camera.frame_shape}


def echo_bundle(inputs, model, outputs=None, **changes):
    """`inputs` has each one's type and shape. It gives `outputs`, arrays by name; or else its inputs."""
    given = {name: (array.dtype.name, list(array.shape)) for name, array in (outputs or {}).items()}
    sides = {"input": inputs, "output": given or {f"echo_{name}": form for name, form in inputs.items()}}
    tensors = [
        {"name": name, "mode": mode, "dtype": dtype, "shape": shape}
        for mode, side in sides.items()
        for name, (dtype, shape) in side.items()
    ]
    for name, array in (outputs or {}).items():
        Path(name).write_bytes(np.ascontiguousarray(array).tobytes())

    def profile(name, most):
        ends = {"min": 1, "max": most}
        shapes = {
            tensor: {end: [batch if size < 0 else size for size in shape] for end, batch in ends.items()}
            for tensor, (_, shape) in inputs.items()
        }
        return {"name": name, "shapes": shapes}

    engine = {"tensors": tensors, "profiles": [profile("rig", 8), profile("single", 1)], **changes.pop("engine", {})}
    return make_bundle(engine=engine, model=model, environment={"arch": platform.machine()}, **changes)


def camera_bundle(camera, **changes):
    rows, *row = camera["shape"]
    form = ("int32", [-1, rows, int(np.prod(row)) // 4]) if camera["plugin"] else ("uint8", [-1, rows, *row])
    return echo_bundle({"frame": form}, {"camera": camera}, **changes)


def write_video(count, camera, path="video"):
    """Noise, as dense frames."""
    dense = camera_of(**{key: camera[key] for key in ("format", "width", "height")})["shape"]
    frames = np.random.default_rng(list(path.encode())).integers(0, 256, (count, *dense), np.uint8)
    frames.tofile(path)
    return frames
