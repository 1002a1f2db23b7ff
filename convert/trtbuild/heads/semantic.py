"""Semantic segmentation: a score for each class at each pixel, or each pixel's class."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.results.masks import enlarges_scores, nearest_cells
from ..board.results.placement import Placement, cut_at, seen_span, stretched
from ..graph.ops import Ops
from ..passes.nms import above
from ..store.cache import Json
from .raw import Output, Raw, described

_COARSEST = 8  # the stride up to which `init` takes a stack of maps for classes


def fit(raw: Raw) -> Json | None:
    forms = {output: form for output in raw.outputs if (form := _form(raw, output))}
    if not forms:
        return None
    counts = [form["classes"] for form in forms.values() if form["classes"]]
    return described(list(forms), max(counts, default=raw.classes and max(raw.classes, 2)), forms=list(forms.values()))


def _form(raw: Raw, output: Output) -> Json | None:
    shape = output.shape
    if len(shape) not in (2, 3):
        return None
    last = len(shape) == 3 and _has_channels_last(raw, shape)
    channels = 1 if len(shape) == 2 else shape[2 if last else 0]
    if not output.is_float or (channels == 1 and "ArgMax" in raw.last_operators(output.name)):
        return {"holds": "classes", "channels_last": last, "classes": None} if channels == 1 else None
    if len(shape) == 2 or max(shape[:2] if last else shape[1:]) == 1:
        return None
    form = {"holds": "scores", "channels_last": last, "classes": max(channels, 2)}
    if channels == 1:
        form["threshold"] = raw.said.get("threshold", 0.5 if "Sigmoid" in raw.last_operators(output.name) else 0.0)
    return form


def _has_channels_last(raw: Raw, shape: tuple[int, ...]) -> bool:
    """As the input has, unless only the other order has the input's proportions."""
    width, height = raw.size or (0, 0)
    first, last = (abs(w * height - h * width) <= max(width, height) for h, w in (shape[1:], shape[:2]))
    return raw.channels_last if first == last else last


def resembles(raw: Raw) -> bool:
    """One or three maps may as well be a depth or a picture."""
    head = fit(raw)
    if not (head and raw.size) or len(head["outputs"]) < len(raw.outputs):
        return False
    sizes = {_cells(shape, form) for shape, form in zip(head["shapes"], head["forms"], strict=True)}
    (width, height), is_plain = min(sizes), all("threshold" not in x and x["classes"] != 3 for x in head["forms"])
    stride = round(raw.size[0] / width)
    return is_plain and len(sizes) == 1 and 1 <= stride <= _COARSEST and stride == round(raw.size[1] / height)


def pictures(_head: Json) -> Json:
    return {}


def _cells(shape: Sequence[int], form: Json) -> tuple[int, int]:
    height, width = shape[:2] if form["channels_last"] else shape[-2:]
    return width, height


def class_mask(ops: Ops, x: gs.Variable, index: int, head: Json, placement: Placement, unseen: int) -> gs.Variable:
    """(N, H, W) in FP32, for the head's output at `index`. As `board.results.masks.decode_classes`."""
    form, canvas = head["forms"][index], head["input"]
    cells = _cells(head["shapes"][index], form)
    if form["holds"] == "classes":
        mask = _nearest(ops, ops.reshape(x, *cells[::-1]), cells, placement, canvas)
    else:
        x = ops("Transpose", x, perm=[0, 3, 1, 2]) if form["channels_last"] else x
        if enlarges_scores(1 if "threshold" in form else form["classes"], placement):
            mask = _best_class(ops, x, form, cells, placement, canvas)
        else:
            mask = _best_class(ops, x, form, cells, stretched(canvas, canvas), canvas)
            mask = _nearest(ops, mask, canvas, placement, canvas)
    (left, right), (top, bottom) = (seen_span(placement, canvas, axis) for axis in (0, 1))
    margins = (0, top, left, 0, placement["size"][1] - bottom, placement["size"][0] - right)
    return ops("Pad", mask, ops.integers(*margins), float(unseen)) if any(margins) else mask


def _best_class(
    ops: Ops, x: gs.Variable, form: Json, cells: Sequence[int], placement: Placement, canvas: Sequence[int]
) -> gs.Variable:
    if form["classes"] == 2 and "threshold" not in form:  # one map to enlarge, and not two
        x = ops("Sub", ops.slice(x, 1, 1, 2), ops.slice(x, 1, 0, 1))
    between, spans = cut_at(placement, canvas, cells)
    x = _resize(ops, x, cells, between)
    for axis, (low, high) in enumerate(spans):
        x = x if high - low == between[axis] else ops.slice(x, 3 - axis, low, high)
    size = [high - low for low, high in (seen_span(placement, canvas, axis) for axis in (0, 1))]
    x = _resize(ops, x, [high - low for low, high in spans], size)
    if form["classes"] == 2:
        return ops.reshape(above(ops, x, form.get("threshold", 0.0)), *size[::-1])
    return ops.cast(ops("ArgMax", x, axis=1, keepdims=0), np.float32)


def _resize(ops: Ops, x: gs.Variable, size: Sequence[int], wanted: Sequence[int]) -> gs.Variable:
    if list(size) == list(wanted):
        return x
    sizes = ops("Concat", ops.slice(ops("Shape", x), 0, 0, 2), ops.integers(*wanted[::-1]), axis=0)
    unused = [gs.Variable.empty() if ops.graph.opset >= 13 else ops.constant([]) for _ in range(2)]
    return ops("Resize", x, *unused, sizes, mode="linear", coordinate_transformation_mode="half_pixel")


def _nearest(
    ops: Ops, mask: gs.Variable, cells: Sequence[int], placement: Placement, canvas: Sequence[int]
) -> gs.Variable:
    for axis in (0, 1):
        chosen = nearest_cells(placement, canvas, axis, cells[axis])
        if not np.array_equal(chosen, np.arange(cells[axis])):
            mask = ops("Gather", mask, ops.constant(chosen, np.int32), axis=2 - axis)
    return mask
