"""Reads a file as the inputs of a bundle's engine."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import pictures
from ..board.base.errors import UsageError
from ..board.runtime.signature import Signature
from ..checks.samples import read_arrays
from ..pictures import frames

_ARRAYS = (".npy", ".npz")
_RAW = (".raw", ".yuv", ".bin", ".nv12", ".yuyv", ".rgb", ".bgr", ".rgba", ".bgra")


@dataclass(frozen=True)
class Feed:
    arrays: dict[str, Any]
    placement: pictures.Placement | None = None
    picture: Callable[[], Image.Image] | None = None


def expand(path: Path, ours: tuple[str, ...]) -> list[Path]:
    """The file, or those in the folder that can be run, results of an earlier run aside."""
    if not path.exists():
        raise UsageError(f"{path} does not exist", fix="check the path")
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in (*pictures.SUFFIXES, *_ARRAYS, *_RAW)]
    files = [file for file in files if not file.name.startswith(".") and not file.name.endswith(ours)]
    if not files:
        raise UsageError(f"{path} holds no pictures or arrays", fix="give a folder of JPEG, PNG, .npy or .npz files")
    return files


def read_feed(path: Path, content: Mapping[str, Any], profile: str | None) -> Feed:
    signature = Signature(content["engine"], content["model"].get("camera"))
    name, dtype = next(iter(signature.inputs.items()))
    chosen = list(signature.profiles)[signature.index(profile) if profile else 0]
    if path.suffix.lower() in _ARRAYS:
        arrays = signature.arrays(read_arrays(path, name)[0])
        signature.check(arrays, profile or signature.choose({key: value.shape for key, value in arrays.items()}))
        return Feed(arrays)
    ranges = signature.profiles[chosen][name]
    if camera := content["model"].get("camera"):
        return _camera_feed(path, camera, name, ranges["min"][0])
    if len(signature.inputs) > 1 or not pictures.channel_axis(ranges["opt"]):
        raise UsageError(
            f"this engine does not take a picture such as {path}",
            fix=f"give an .npz file with the arrays {', '.join(signature.inputs)}",
        )
    row, placement = pictures.to_input(
        pictures.open_picture(path), ranges["opt"], dtype.name, content["model"]["image"]
    )
    return Feed(
        {name: np.repeat(row, ranges["min"][0], axis=0)}, placement, functools.partial(pictures.open_picture, path)
    )


def _camera_feed(path: Path, camera: frames.Camera, name: str, batch: int) -> Feed:
    size = (camera["width"], camera["height"])
    if path.suffix.lower() in pictures.SUFFIXES:
        # A picture of another shape is letterboxed into the frame, so that the network sees it undistorted.
        settings = {"resize": "letterbox", "fill": 128, "channels": "rgb"}
        pixels, placement = pictures.to_input(pictures.open_picture(path), (1, size[1], size[0], 3), "uint8", settings)
        frame, picture = frames.encode(Image.fromarray(pixels[0]), camera), lambda: pictures.open_picture(path)
    else:
        expected, actual = math.prod(camera["shape"]), path.stat().st_size
        if actual != expected:
            raise UsageError(
                f"{path} is not one {size[0]}x{size[1]} {camera['format']} frame",
                [("expected", f"{expected:,} bytes"), ("actual", f"{actual:,} bytes")],
                "give one raw frame per file, with the recipe's format, size and pitch",
            )
        frame, placement = np.fromfile(path, np.uint8).reshape(camera["shape"]), pictures.fit(size, size, "stretch")
        picture = lambda: frames.decode(np.fromfile(path, np.uint8), camera)  # noqa: E731
    return Feed({name: np.repeat(frame[None], batch, axis=0)}, placement, picture)
