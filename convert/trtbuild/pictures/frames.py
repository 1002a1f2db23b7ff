"""Camera frame formats: their colour matrices, and pictures to frames and back for samples and `run`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Camera = Mapping[str, Any]  # the recipe's `camera` with its `shape`, as the manifest has it

_LUMA_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}  # of red and blue
_RANGES = {"limited": (16, 219, 224), "full": (0, 255, 255)}  # black, and the spans of luma and chroma


def yuv_to_rgb(camera: Camera) -> tuple[NDArray[Any], NDArray[Any]]:
    """`matrix` and `zero`, such that rgb = matrix @ (yuv - zero)."""
    red, blue = _LUMA_WEIGHTS[camera["standard"]]
    black, luma, chroma = _RANGES[camera["range"]]
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    return matrix * 255 / np.array([luma, chroma, chroma]), np.array([black, 128, 128])


def encode(picture: Image.Image, camera: Camera) -> NDArray[np.uint8]:
    """The frame in which the camera would show this picture, stretched to its size."""
    width, height, kind = camera["width"], camera["height"], camera["format"]
    rgb = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
    if kind in ("nv12", "yuyv"):
        matrix, zero = yuv_to_rgb(camera)
        yuv = (rgb @ np.linalg.inv(matrix).T.astype(np.float32) + zero.astype(np.float32)).clip(0, 255)
        step = 2 if kind == "nv12" else 1
        chroma = yuv[..., 1:].reshape(height // step, step, width // 2, 2, 2).mean((1, 3)).reshape(-1, width)
        rows = (np.concatenate([yuv[..., 0], chroma]) if kind == "nv12" else np.dstack([yuv[..., 0], chroma])).round()
    else:
        rows = np.dstack([rgb[..., "rgb".index(c)] if c != "a" else np.full((height, width), 255) for c in kind])
    rows = rows.reshape(len(rows), -1)
    frame = np.zeros(camera["shape"], np.uint8)
    frame.reshape(len(rows), -1)[:, : rows.shape[1]] = rows
    return frame


def decode(frame: NDArray[np.uint8], camera: Camera) -> Image.Image:
    width, height, kind = camera["width"], camera["height"], camera["format"]
    rows = frame.reshape(camera["shape"][0], -1)
    if kind == "nv12":
        luma, chroma = rows[:height, :width], rows[height:, :width].repeat(2, axis=0)
    elif kind == "yuyv":
        luma, chroma = rows[:, 0 : 2 * width : 2], rows[:, 1 : 2 * width : 2]
    else:
        pixels = rows[:, : width * len(kind)].reshape(height, width, -1)
        return Image.fromarray(pixels[..., [kind.index(c) for c in "rgb"]].copy())
    matrix, zero = yuv_to_rgb(camera)
    yuv = np.dstack([luma, chroma.reshape(height, -1, 2).repeat(2, axis=1)])
    return Image.fromarray(((yuv - zero) @ matrix.T).round().clip(0, 255).astype(np.uint8))
