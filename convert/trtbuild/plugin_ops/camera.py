"""A camera's frame to a network's input: colour conversion, bilinear resize, padding and normalisation."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from ..board.base.text import did_you_mean
from .nodes import MAX_SIDE, Array, Attributes, add_node, within

OP = "BuildEngineCamera"

# A format's layout in memory, its bytes a pixel in a row, and what its width and height must be multiples of.
_FORMATS = {
    "rgb": ("rgb", 3, 1, 1),
    "bgr": ("rgb", 3, 1, 1),
    "rgba": ("rgba", 4, 1, 1),
    "bgra": ("rgba", 4, 1, 1),
    "nv12": ("nv12", 1, 2, 2),
    "yuyv": ("yuyv", 2, 2, 1),
}
_RED_AND_BLUE_IN_LUMA = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


def add_camera(
    graph: gs.Graph,
    frame: gs.Variable,
    *,
    pixel_format: str,
    frame_width: int,
    frame_height: int,
    width: int,
    height: int,
    pitch: int | None = None,
    window: tuple[int, int, int, int] | None = None,
    standard: str = "bt601",
    full_range: bool = False,
    bgr: bool = False,
    fill: Sequence[float] = (127.5, 127.5, 127.5),
    scale: Sequence[float] = (1 / 255, 1 / 255, 1 / 255),
    offset: Sequence[float] = (0.0, 0.0, 0.0),
    name: str = "images",
) -> gs.Variable:
    """Returns (N, 3, height, width), each value a level from 0 to 255 times `scale` plus `offset`.

    `window` is where the frame lands in that: left, top, width, height; by default a centred letterbox. TensorRT
    gives a plugin no uint8 tensor, so `frame` is set to int32 (N, rows, pitch / 4): the same bytes, four to a word.
    """
    layout, pixel_bytes, width_step, height_step = _FORMATS[_choice(pixel_format, list(_FORMATS), "pixel format")]
    pitch = pitch or frame_width * pixel_bytes
    within(OP, frame_width=(frame_width, 1, MAX_SIDE), frame_height=(frame_height, 1, MAX_SIDE))
    within(OP, width=(width, 1, MAX_SIDE), height=(height, 1, MAX_SIDE))
    within(OP, pitch=(pitch, frame_width * pixel_bytes, 4 * MAX_SIDE))
    if frame_width % width_step or frame_height % height_step:
        raise UsageError(f"a {pixel_format} frame cannot be {frame_width} by {frame_height}", fix="use even sizes")
    if pitch % 4:
        raise UsageError(
            f"a row of the frame has {pitch} bytes, and the plugin {OP} needs a multiple of 4",
            fix=f"pad the rows and set the pitch to {-(-pitch // 4) * 4}",
        )
    window = window or letterbox(frame_width, frame_height, width, height)
    within(OP, window=(max(map(abs, window)), 1, 2 * MAX_SIDE), window_side=(min(window[2:]), 1, 2 * MAX_SIDE))
    colour = _yuv_to_rgb(standard, full_range) if layout in ("nv12", "yuyv") else np.eye(3, 4)
    frame.dtype = np.int32
    frame.shape = [frame.shape[0] if frame.shape else "batch", frame_height * (3 if layout == "nv12" else 2) // 2]
    frame.shape.append(pitch // 4)
    attributes = {
        "colour": (colour[::-1] if bgr != pixel_format.startswith("bgr") else colour).ravel().tolist(),
        "fill": [float(value) for value in fill],
        "frame_size": [frame_height, frame_width],
        "layout": layout,
        "offset": [float(value) for value in offset],
        "output_size": [height, width],
        "pitch": pitch,
        "scale": [float(value) for value in scale],
        "window": list(window),
    }
    return add_node(graph, OP, [frame], attributes, {name: (np.float32, [3, height, width])})[0]


def letterbox(frame_width: int, frame_height: int, width: int, height: int) -> tuple[int, int, int, int]:
    ratio = min(width / frame_width, height / frame_height)
    across = max(1, round(frame_width * ratio))
    down = max(1, round(frame_height * ratio))
    return (width - across) // 2, (height - down) // 2, across, down


def _choice(word: str, choices: Sequence[str], what: str) -> str:
    if word not in choices:
        raise UsageError(f"'{word}' is not a {what}{did_you_mean(word, choices)}", fix="use " + ", ".join(choices))
    return word


def _yuv_to_rgb(standard: str, full_range: bool) -> Array:
    red, blue = _RED_AND_BLUE_IN_LUMA[_choice(standard, list(_RED_AND_BLUE_IN_LUMA), "colour standard")]
    from_v = 2 * (1 - red)
    from_u = 2 * (1 - blue)
    green = 1 - red - blue
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]])


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    frames = np.ascontiguousarray(inputs[0]).view(np.uint8)
    left, top, across, down = attributes["window"]
    (height, width) = attributes["output_size"]
    (frame_height, frame_width) = attributes["frame_size"]
    rows, columns = np.arange(height) - top, np.arange(width) - left
    above, below, lower_share = (each[:, None] for each in _taps(rows, down, frame_height))
    before, after, right_share = _taps(columns, across, frame_width)

    def along(y: Array) -> Array:
        first = _pixels(frames, before, y, attributes)
        return np.asarray(first + (_pixels(frames, after, y, attributes) - first) * right_share[..., None])

    upper = along(above)
    levels = upper + (along(below) - upper) * lower_share[..., None]
    inside = ((rows >= 0) & (rows < down))[:, None] & (columns >= 0) & (columns < across)
    images = np.where(inside[..., None], levels, attributes["fill"]) * attributes["scale"] + attributes["offset"]
    return [np.ascontiguousarray(np.moveaxis(images, -1, 1), np.float32)]


def _taps(positions: Array, scaled: int, original: int) -> tuple[Array, Array, Array]:
    source = np.clip((positions + 0.5) * original / scaled - 0.5, 0, original - 1)
    before = source.astype(np.int64)
    return before, np.minimum(before + 1, original - 1), source - before


def _pixels(frames: Array, x: Array, y: Array, attributes: Attributes) -> Array:
    pair = x // 2
    chroma_row = attributes["frame_size"][0] + y // 2
    places = {
        "rgb": [(y, 3 * x + i) for i in range(3)],
        "rgba": [(y, 4 * x + i) for i in range(3)],
        "nv12": [(y, x), (chroma_row, 2 * pair), (chroma_row, 2 * pair + 1)],
        "yuyv": [(y, 2 * x), (y, 4 * pair + 1), (y, 4 * pair + 3)],
    }[attributes["layout"]]
    samples = np.stack([frames[:, row, column] for row, column in places], -1)
    colour = np.reshape(attributes["colour"], (3, 4))
    return np.asarray(np.clip(samples @ colour[:, :3].T + colour[:, 3], 0, 255))
