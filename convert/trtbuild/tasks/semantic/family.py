"""Semantic segmentation: a score for each class at each pixel, or each pixel's class."""

import re
from collections.abc import Sequence

import numpy as np

from ...board.base.json_types import Json
from ..raw import Output, RawModel, described

_CLEAR_LEAD = 2.0  # of a logit over the mean of the others
_COARSEST = 8  # the stride up to which `init` takes a stack of maps for classes


def fit(raw: RawModel) -> Json | None:
    forms = {output: form for output in raw.outputs if (form := _form(raw, output))}
    if not forms:
        return None
    counts = [form["classes"] for form in forms.values() if form["classes"]]
    return described(list(forms), max(counts, default=raw.classes and max(raw.classes, 2)), forms=list(forms.values()))


def _form(raw: RawModel, output: Output) -> Json | None:
    shape = output.shape
    if len(shape) not in (2, 3):
        return None
    last = len(shape) == 3 and raw.has_channels_last(shape)
    channels = 1 if len(shape) == 2 else shape[2 if last else 0]
    if not output.is_float or (channels == 1 and "ArgMax" in raw.last_operators(output.name)):
        return {"holds": "classes", "channels_last": last, "classes": None} if channels == 1 else None
    if len(shape) == 2 or max(shape[:2] if last else shape[1:]) == 1:
        return None
    form = {"holds": "scores", "channels_last": last, "classes": max(channels, 2)}
    if channels == 1:
        form["threshold"] = raw.options.get("threshold", 0.5 if "Sigmoid" in raw.last_operators(output.name) else 0.0)
    return form


def resembles(raw: RawModel) -> bool:
    """One or three maps may as well be a depth or a picture."""
    head = fit(raw)
    if not (head and raw.size) or len(head["outputs"]) < len(raw.outputs):
        return False
    sizes = {cells_of(shape, form) for shape, form in zip(head["shapes"], head["forms"], strict=True)}
    (width, height) = min(sizes)
    is_plain = all("threshold" not in x and x["classes"] != 3 for x in head["forms"])
    stride = round(raw.size[0] / width)
    return is_plain and len(sizes) == 1 and 1 <= stride <= _COARSEST and stride == round(raw.size[1] / height)


def doubt(raw: RawModel, head: Json) -> str | None:
    """Heatmaps and optical flow have the shape of class scores."""
    for name, form in zip(head["outputs"], head["forms"], strict=True):
        if not _holds_classes(raw, name, form):
            return f"'{name}' may hold a score for each class, or heatmaps or a flow; nothing in the model says which"
    return None


def _holds_classes(raw: RawModel, name: str, form: Json) -> bool:
    if form["holds"] == "classes" or raw.labels or raw.last_operators(name) & {"Softmax", "LogSoftmax"}:
        return True
    sees_one_picture = not raw.other_inputs and raw.picture and 3 in raw.plain_feed()[raw.picture].shape[1:]
    if not sees_one_picture or re.search(r"flow|heat|depth|disp|key|joint|embed|feat|hm", name.lower()):
        return False
    if re.search(r"seg|mask|logit|class", name.lower()):
        return True
    # In a blank picture a segmenter is sure of some class, while heatmaps and a flow stay near 0.
    values = raw.values(name)
    if values is None:
        return False
    scores = np.moveaxis(values, -1, 0) if form["channels_last"] else values
    lead = (scores.max(0) - scores.mean(0)) * len(scores) / (len(scores) - 1)
    return bool(np.median(lead) > _CLEAR_LEAD)


def pictures(_head: Json) -> Json:
    return {}


def cells_of(shape: Sequence[int], form: Json) -> tuple[int, int]:
    height, width = shape[:2] if form["channels_last"] else shape[-2:]
    return width, height
