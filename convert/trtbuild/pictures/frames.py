"""Camera frame formats: their colour matrices, and pictures to frames and back for samples and `run`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Camera = Mapping[str, Any]  # the recipe's `camera` with its `shape`, as the manifest has it

YUV = ("nv12", "i420", "yuyv", "uyvy")

_LUMA_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}  # of red and blue
_RANGES = {"limited": (16, 219, 224), "full": (0, 255, 255)}  # black, and the spans of luma and chroma


def yuv_to_rgb(camera: Camera) -> tuple[NDArray[Any], NDArray[Any]]:
    """`matrix` and `zero`, such that rgb = matrix @ (yuv - zero)."""
    red, blue = _LUMA_WEIGHTS[camera["standard"]]
    black, luma, chroma = _RANGES[camera["range"]]
    green = 1 - red - blue
    from_u = 2 * (1 - blue)
    from_v = 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    return matrix * 255 / np.array([luma, chroma, chroma]), np.array([black, 128, 128])


def planes(frame: NDArray[np.uint8], camera: Camera) -> list[NDArray[np.uint8]]:
    """Views of the frame: Y, U and V at their own sizes; R, G and B; or grey three times."""
    width = camera["width"]
    height = camera["height"]
    kind = camera["format"]
    rows = frame.reshape(camera["shape"][0], -1)
    if kind == "grey":
        return [rows[:, :width]] * 3
    if kind == "nv12":
        return [rows[:height, :width], rows[height:, 0:width:2], rows[height:, 1:width:2]]
    if kind == "i420":
        return [rows[:height, :width], *rows[height:].reshape(2, height // 2, -1)[..., : width // 2]]
    if kind in YUV:
        return [rows[:, kind.index(c) : 2 * width : 2 if c == "y" else 4] for c in "yuv"]
    return [rows[:, kind.index(c) : width * len(kind) : len(kind)] for c in "rgb"]


def encode(picture: Image.Image, camera: Camera) -> NDArray[np.uint8]:
    """The frame in which the camera would show this picture, stretched to its size."""
    width = camera["width"]
    height = camera["height"]
    kind = camera["format"]
    picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    values: NDArray[Any] = np.asarray(picture.convert("L").convert("RGB") if kind == "grey" else picture)
    if kind in YUV:
        matrix, zero = yuv_to_rgb(camera)
        values = (values @ np.linalg.inv(matrix).T.astype(np.float32) + zero.astype(np.float32)).clip(0, 255)
    frame = np.full(camera["shape"], 255 if kind.endswith("a") else 0, np.uint8)
    for plane, full in zip(planes(frame, camera), np.moveaxis(values, -1, 0), strict=True):
        if plane.shape != full.shape:
            full = full.reshape(len(plane), -1, width // 2, 2).mean((1, 3))
        plane[:] = full.round()
    return frame


def decode(frame: NDArray[np.uint8], camera: Camera) -> Image.Image:
    width, height = camera["width"], camera["height"]
    values = np.dstack([x.repeat(height // len(x), 0).repeat(width // x.shape[1], 1) for x in planes(frame, camera)])
    if camera["format"] in YUV:
        matrix, zero = yuv_to_rgb(camera)
        values = ((values - zero) @ matrix.T).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(values)
