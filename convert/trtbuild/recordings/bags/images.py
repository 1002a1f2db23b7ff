"""Decodes ROS's Image and CompressedImage. `origin` names a message in errors."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from ...board.base.errors import UsageError
from ...pictures import bit_depth, frames
from ...pictures.bayer import demosaic
from ...pictures.files import open_stored, require_sound_size
from ..variety import SIDE_READ
from .storage import Message

Pixels = NDArray[Any]  # grey or RGB, in uint8 or uint16

# By the name in `camera.format`, where it has one. OpenCV's types say no order, and OpenCV's own is BGR.
_FORMATS = {
    **{f"{order}{bits}": order for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)},
    **dict.fromkeys(("mono8", "mono16", "8uc1", "16uc1"), "grey"),
    **dict.fromkeys(("8uc3", "16uc3"), "bgr"),
    **dict.fromkeys(("8uc4", "16uc4"), "bgra"),
    **dict.fromkeys(("yuv422", "uyvy"), "uyvy"),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), "yuyv"),
    **{name: name for name in ("nv12", "nv21")},
    **{f"bayer_{tile}{bits}": "grey" for tile in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)},
}
_PLANAR = ("nv12", "nv21")
_YUV = ("uyvy", "yuyv", *_PLANAR)
_AS_CV_BRIDGE = {"standard": "bt601", "range": "limited"}


def is_compressed(message: Message) -> bool:
    return hasattr(message, "format")


def encoding_of(message: Message) -> str:
    return str(message.format if is_compressed(message) else message.encoding).strip().lower()


def is_depth(message: Message) -> bool:
    return re.search("16uc1|32fc1|compresseddepth", encoding_of(message)) is not None


def camera_format(message: Message) -> str | None:
    """The `camera.format` that takes the message's bytes as they are."""
    encoding = encoding_of(message)
    if is_compressed(message) or _is_deep(encoding) or encoding.startswith(("bayer", "nv21")):
        return None
    return _FORMATS.get(encoding)


def is_packed(message: Message) -> bool:
    """Whether the rows of an Image that has a `camera_format` come with no padding."""
    kind = _FORMATS[encoding_of(message)]
    bytes_per_pixel = 1 if kind in ("grey", *_PLANAR) else 2 if kind in _YUV else len(kind)
    return bool(message.step <= message.width * bytes_per_pixel)


def to_pixels(message: Message, origin: Path, camera: frames.Camera | None) -> Pixels:
    """YUV is in the standard and range of the recipe's `camera`, as a message states neither."""
    encoding = encoding_of(message)
    if is_compressed(message):
        pixels = _decompressed(message, origin)
    elif _FORMATS.get(encoding) in _YUV:
        layout = _yuv_layout(message) | {key: (camera or _AS_CV_BRIDGE)[key] for key in _AS_CV_BRIDGE}
        return np.asarray(frames.decode(_yuv_rows(message, origin), layout))
    else:
        pixels = _stored_pixels(message, origin)
    tile = re.match("bayer_(rggb|bggr|gbrg|grbg)", encoding)
    if tile and not re.search("compressed (bgr|rgb)", encoding):  # which was made colour before it was compressed
        return demosaic(np.atleast_3d(pixels)[..., 0], tile[1])
    return pixels


def to_rough_pixels(message: Message, origin: Path) -> Pixels:
    """Enough to tell scenes apart, for a fraction of the work."""
    if is_compressed(message):
        return _decompressed(message, origin, SIDE_READ)
    if _FORMATS.get(encoding_of(message)) in _YUV:
        return frames.planes(_yuv_rows(message, origin), _yuv_layout(message))[0]
    return _stored_pixels(message, origin)


def to_camera_frame(message: Message, origin: Path, camera: frames.Camera | None) -> NDArray[np.uint8] | None:
    """With the camera's pitch. None unless it is YUV of the camera's size and format; all else survives RGB."""
    if not camera or camera["format"] not in _YUV or camera_format(message) != camera["format"]:
        return None
    if (message.width, message.height) != (camera["width"], camera["height"]):
        return None
    rows = _yuv_rows(message, origin)
    frame = np.zeros(camera["shape"], np.uint8)
    frame.reshape(len(rows), -1)[:, : rows.shape[1]] = rows
    return frame


def _is_deep(encoding: str) -> bool:
    return "16" in encoding


def _stored_pixels(message: Message, origin: Path) -> Pixels:
    encoding = encoding_of(message)
    if encoding not in _FORMATS:
        raise UsageError(
            f"{origin} has the encoding '{message.encoding}', which cannot be read",
            [("known", ", ".join(_FORMATS))],
            "name another topic, or record this one in one of those",
        )
    order = _FORMATS[encoding]
    channels = 1 if order == "grey" else len(order)
    size = 2 if _is_deep(encoding) else 1
    rows = _rows(message, origin, message.height, message.width * channels * size)
    if size == 2:
        rows = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    if order == "grey":
        return rows
    colours = rows.reshape(message.height, message.width, channels)[..., :3]
    return colours[..., ::-1] if order.startswith("bgr") else colours


def _yuv_layout(message: Message) -> dict[str, Any]:
    """Of `_yuv_rows`, in the keys of `camera`."""
    kind = _FORMATS[encoding_of(message)].replace("nv21", "nv12")
    rows = message.height * 3 // 2 if kind in _PLANAR else message.height
    return {"format": kind, "width": message.width, "height": message.height, "shape": [rows]}


def _yuv_rows(message: Message, origin: Path) -> NDArray[np.uint8]:
    """With no padding, and NV21 as NV12."""
    kind = _FORMATS[encoding_of(message)]
    if message.width % 2 or (kind in _PLANAR and message.height % 2):
        raise _malformed(origin, f"{kind} cannot have the odd size {message.width}x{message.height}")
    if kind not in _PLANAR:
        return _rows(message, origin, message.height, 2 * message.width)
    rows = _rows(message, origin, message.height * 3 // 2, message.width)
    if kind == "nv21":
        return np.vstack([rows[: message.height], rows[message.height :, np.arange(message.width) ^ 1]])
    return rows


def _rows(message: Message, origin: Path, count: int, length: int) -> NDArray[Any]:
    """`count` rows of `length` bytes, without their padding."""
    require_sound_size(origin, message.width, message.height)
    # Some drivers leave `step` at zero, or count pixels in it. Then only data with no padding is certain.
    step = length if len(message.data) == count * length else message.step
    if not (count and length) or step < length or len(message.data) < count * step:
        layout = f"{message.width}x{message.height} {message.encoding} in rows of {message.step:,} bytes"
        raise _malformed(origin, f"its {len(message.data):,} bytes are not {layout}")
    return np.asarray(message.data[: count * step].reshape(count, step)[:, :length])


def _decompressed(message: Message, origin: Path, least_side: int | None = None) -> Pixels:
    if re.search("h26[45]|hevc|compresseddepth", encoding_of(message)):
        fix = "name another topic, or record this one as JPEG or PNG"
        raise UsageError(f"{origin} is compressed as '{message.format}', which cannot be read", fix=fix)
    content = io.BytesIO(message.data)
    with open_stored(origin, content=content) as stored:
        if least_side:
            stored.draft(None, (least_side, least_side))
        values = bit_depth.deep_values(origin, stored, None, content)
        return np.asarray(ImageOps.exif_transpose(stored).convert("RGB")) if values is None else values


def _malformed(origin: Path, cause: str) -> UsageError:
    return UsageError(f"{origin} is no whole picture", [("cause", cause)], "check the camera's driver, and the bag")
