"""Where a frame or a picture lies in the network's input, from what the manifest says."""

import math
from typing import Any, Dict, List, Mapping, Optional, Sequence, Tuple

Placement = Dict[str, Any]  # `scale`, `offset`, `size` and `bounds`: input = result * scale + offset, each as (x, y)


def placement_of(model: Mapping[str, Any], size: Optional[Sequence[int]] = None) -> Placement:
    """Of the results' own pixels, or of a picture of `size` that was fed. A camera sees a picture stretched."""
    canvas = model["head"]["input"]
    camera = model.get("camera")
    if not camera:
        return _fit([0, 0, *(size or canvas)], size or canvas, canvas, model["image"]["resize"] if size else "stretch")
    frame = [camera["width"], camera["height"]]
    found = _fit(camera.get("region") or [0, 0, *frame], frame, canvas, model["image"]["resize"])
    if size:
        zoom = [size[axis] / frame[axis] for axis in (0, 1)]
        found["scale"] = [found["scale"][axis] / zoom[axis] for axis in (0, 1)]
        found["bounds"] = [edge * zoom[index % 2] for index, edge in enumerate(found["bounds"])]
        found["size"] = list(size)
    return found


def stretched(size: Sequence[int], canvas: Sequence[int]) -> Placement:
    return _fit([0, 0, *size], size, canvas, "stretch")


def resize(size: Sequence[int], canvas: Sequence[int], mode: str) -> Tuple[Tuple[int, int], Tuple[int, int]]:
    """The size that a picture is given, and where it then starts in the input."""
    factor = (max if mode == "crop" else min)(canvas[0] / size[0], canvas[1] / size[1])
    if mode == "line":  # PaddleOCR rounds up
        return (min(math.ceil(canvas[1] * size[0] / size[1]), canvas[0]), canvas[1]), (0, 0)
    if mode == "corner":  # YOLOX rounds down
        return (max(1, int(size[0] * factor + 1e-6)), max(1, int(size[1] * factor + 1e-6))), (0, 0)
    width, height = canvas if mode == "stretch" else (max(1, round(side * factor)) for side in size)
    return (width, height), (int((canvas[0] - width) / 2), int((canvas[1] - height) / 2))


def _fit(region: Sequence[int], size: Sequence[int], canvas: Sequence[int], mode: str) -> Placement:
    left, top, width, height = region
    resized, margin = resize((width, height), canvas, mode)
    scale = [resized[0] / width, resized[1] / height]
    return {
        "scale": scale,
        "offset": [margin[0] - left * scale[0], margin[1] - top * scale[1]],
        "size": list(size),
        "bounds": [left, top, left + width, top + height],
    }


def seen_span(placement: Placement, canvas: Sequence[int], axis: int) -> List[int]:
    """The first column (0) or row (1) whose centre the network sees, and the one after the last."""
    scale = placement["scale"][axis]
    offset = placement["offset"][axis]
    low, high = placement["bounds"][axis::2]
    return [math.ceil(edge - 0.5) for edge in (max(low, -offset / scale), min(high, (canvas[axis] - offset) / scale))]


def cut_at(placement: Placement, canvas: Sequence[int], cells: Sequence[int]) -> Tuple[List[int], List[List[int]]]:
    """The size to which `cells` are enlarged before a letterbox's bars are cut off, and the columns and rows left.

    As in Ultralytics, that is the first of their own size, twice that and the input's, at which no bar ends in a cell.
    """
    filled = [
        [min(max(round(edge * scale + offset), 0), canvas[axis]) for edge in placement["bounds"][axis::2]]
        for axis, (scale, offset) in enumerate(zip(placement["scale"], placement["offset"]))
    ]
    for size in (list(cells), [2 * side for side in cells]):
        if not any(edge * size[axis] % canvas[axis] for axis in (0, 1) for edge in filled[axis]):
            return size, [[edge * size[axis] // canvas[axis] for edge in filled[axis]] for axis in (0, 1)]
    return list(canvas), filled
