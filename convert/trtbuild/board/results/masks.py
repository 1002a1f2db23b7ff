"""Instance masks and class masks, at the size of the frame or of a picture. Needs NumPy."""

import math
from typing import Any, Mapping, Optional, Sequence, Tuple

import numpy as np

from ..base.errors import UsageError
from .placement import Placement, cut_at, placement_of, seen_span, stretched

Results = Mapping[str, Any]
Size = Optional[Sequence[int]]  # width and height

_MOST_SCORES = 1 << 26  # 256 MB in FP32


def instance_mask(results: Results, model: Mapping[str, Any], row: int, index: int, size: Size = None) -> Any:
    """Booleans (height, width): of the frame with `camera`, else of the input, or of the picture of `size`."""
    left, top, inside = mask_in_box(results, model, row, index, size)
    width, height = placement_of(model, size)["size"]
    mask = np.zeros((height, width), bool)
    mask[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return mask


def mask_in_box(
    results: Results, model: Mapping[str, Any], row: int, index: int, size: Size = None
) -> Tuple[int, int, Any]:
    """The part of `instance_mask` that its box covers: its left and top, and its Booleans."""
    if "mask_prototypes" not in results:
        fix = "use a model with `head: yolov8-seg`; without `detect`, first decode its outputs with `engine.results`"
        raise UsageError("these results hold no instance masks", [("they hold", ", ".join(results))], fix)
    own, wanted, canvas = placement_of(model), placement_of(model, size), model["head"]["input"]
    box, prototypes = results["boxes"][row][index], results["mask_prototypes"][row]
    starts, blends, cells = [], [], []
    for axis in (0, 1):
        edges = [float(edge) for edge in box[axis::2]]
        if size:
            in_input = [edge * own["scale"][axis] + own["offset"][axis] for edge in edges]
            edges = [(edge - wanted["offset"][axis]) / wanted["scale"][axis] for edge in in_input]
        low, high = seen_span(wanted, canvas, axis)
        start, end = (math.ceil(min(max(edge, low), high)) if math.isfinite(edge) else low for edge in edges)
        if end <= start:
            return 0, 0, np.zeros((0, 0), bool)
        blend, read = _blend(wanted, canvas, prototypes.shape[:0:-1], axis, np.arange(start, end))
        starts.append(start)
        blends.append(blend)
        cells.append(read)
    logits = np.einsum("m,myx->yx", results["masks"][row][index], prototypes[:, cells[1], cells[0]])
    return starts[0], starts[1], np.dot(blends[1], np.dot(logits, blends[0].T)) > 0


def class_mask(results: Results, model: Mapping[str, Any], name: str, row: int, size: Size = None) -> Any:
    """One class mask of the final results, at the size of the picture that was fed."""
    mask = results[name][row]
    if not size:
        return mask
    if model.get("camera"):
        return _nearest(mask, stretched(size, mask.shape[::-1]), mask.shape[::-1])
    canvas = mask.shape[::-1]
    return _nearest(mask, placement_of({**model, "head": {"input": canvas}}, size), canvas)


def decode_classes(scores: Any, model: Mapping[str, Any], form: Mapping[str, Any], dtype: Any) -> Any:
    """One sample of a semantic head's raw output, as its class mask. `form` is that output's, from the head."""
    if form["holds"] == "classes":
        scores = scores.reshape(scores.shape[:2] if form["channels_last"] else scores.shape[-2:])
    else:
        scores = np.asarray(scores.transpose(2, 0, 1) if form["channels_last"] else scores, np.float32)
    canvas = model["head"]["input"] or scores.shape[:-3:-1]
    placement = placement_of({**model, "head": {"input": canvas}})
    if form["holds"] == "classes":
        return _nearest(scores.astype(dtype), placement, canvas)
    is_direct = enlarges_scores(len(scores), placement)
    first = placement if is_direct else stretched(canvas, canvas)
    across, down = (
        _blend(first, canvas, scores.shape[:0:-1], axis, np.arange(*seen_span(first, canvas, axis))) for axis in (0, 1)
    )
    enlarged = np.matmul(down[0], np.matmul(scores[:, down[1], across[1]], across[0].T))
    mask = (enlarged.argmax(0) if len(scores) > 1 else enlarged[0] > form["threshold"]).astype(dtype)
    return _framed(mask, placement, canvas) if is_direct else _nearest(mask, placement, canvas)


def enlarges_scores(classes: int, placement: Placement) -> bool:
    """Otherwise they would take too much memory, and the classes are chosen at the input's size."""
    return bool(classes * placement["size"][0] * placement["size"][1] <= _MOST_SCORES)


def nearest_cells(placement: Placement, canvas: Sequence[int], axis: int, cells: int) -> Any:
    """For each column or row of `seen_span`, the one of the `cells` across the input in which its centre lies."""
    centres = (np.arange(*seen_span(placement, canvas, axis)) + 0.5) * placement["scale"][axis]
    return ((centres + placement["offset"][axis]) * cells / canvas[axis]).astype(int).clip(0, cells - 1)


def _nearest(mask: Any, placement: Placement, canvas: Sequence[int]) -> Any:
    columns, rows = (nearest_cells(placement, canvas, axis, mask.shape[1 - axis]) for axis in (0, 1))
    return _framed(mask[rows][:, columns], placement, canvas)


def _framed(seen: Any, placement: Placement, canvas: Sequence[int]) -> Any:
    (left, right), (top, bottom) = (seen_span(placement, canvas, axis) for axis in (0, 1))
    mask = np.full(placement["size"][::-1], -1).astype(seen.dtype)
    mask[top:bottom, left:right] = seen
    return mask


def _blend(placement: Placement, canvas: Sequence[int], cells: Sequence[int], axis: int, pixels: Any) -> Any:
    """The matrix that enlarges a run of the `cells` that cover the input to these pixels, and that run."""
    between, spans = cut_at(placement, canvas, cells)
    (low, high), (first, last) = spans[axis], seen_span(placement, canvas, axis)
    to_pixels, read = _bilinear(low + (pixels - first + 0.5) * (high - low) / (last - first), low, high)
    if between[axis] == cells[axis]:
        return to_pixels, read
    to_between, read = _bilinear((np.arange(read.start, read.stop) + 0.5) * cells[axis] / between[axis], 0, cells[axis])
    return np.dot(to_pixels, to_between), read


def _bilinear(centres: Any, low: int, high: int) -> Tuple[Any, slice]:
    positions = (centres - 0.5).clip(low, high - 1)
    read = slice(int(positions[0]), min(int(positions[-1]) + 2, high))
    distances = np.abs((positions[:, None] - np.arange(read.start, read.stop)).astype(np.float32))
    return np.maximum(1 - distances, 0), read
