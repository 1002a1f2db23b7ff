"""The ways in which a detector's outputs might be read. Each is tried on the model before anyone is told of it."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...board.base.json_types import Json
from ...board.tasks.boxes.layouts import grid_of
from ..raw import Misfit, Output, RawModel
from ..registry import module_of
from .grids import map_grid, strides_of
from .options import FAMILIES
from .sense import begins_with_y

_BINS = (8, 16, 17)  # of NanoDet and PicoDet; YOLOv8; and GFL, YOLOv6 and PP-YOLOE
_STRIDES = (8, 16, 32, 64, 128)
_SCORES: tuple[Json, ...] = (
    {},
    {"activation": "sigmoid"},
    {"background": "first"},
    {"activation": "softmax", "background": "first"},
)


def readings(family: str, raw: RawModel) -> Iterator[Json]:
    """The options to try with a family, the usual ones first."""
    known = FAMILIES[family]
    if family == "boxes":
        yield from itertools.chain(_of_each_grid(raw), _of_two_tables(raw), _of_one_table(raw))
        return
    if known.task != "detect" and raw.options.get("name") != family and not _resembles(family, raw):
        return  # keypoints and angles look like more classes
    twins = [x.name for x in raw.outputs if sum(other.shape == x.shape for other in raw.outputs) > 1]
    choices = [{"output": name} for name in twins] if "output" in known.options and twins else [{}]
    yield from choices
    if "normalized" in known.options:
        yield from ({**choice, "normalized": family != "ssd"} for choice in choices)


def _resembles(family: str, raw: RawModel) -> bool:
    with contextlib.suppress(Misfit):
        return module_of(family).resembles(replace(raw, task=FAMILIES[family].task))
    return False


def decoded_forms(raw: RawModel, output: Output) -> Iterator[Json]:
    """`boxes`, for an output (A, 4) of decoded ones."""
    values = raw.values(output.name)
    if values is None or raw.size is None:
        return
    boxes = values.reshape(-1, 4)
    is_normalized = bool(np.abs(boxes).max() < 3)
    order = {"y_first": True} if begins_with_y(boxes[:, :2], 1 if is_normalized else max(raw.size)) else {}
    for form in ("corners", "centres"):
        yield {"output": output.name, "form": form, **({"normalized": True} if is_normalized else {}), **order}


def _of_two_tables(raw: RawModel) -> Iterator[Json]:
    if len(raw.outputs) != 2:
        return
    for boxes, scores in itertools.permutations(raw.outputs):
        if boxes.shape[1:] in ((4,), (1, 4)):
            for place, reading in itertools.product(decoded_forms(raw, boxes), _SCORES):
                yield {"boxes": place, "scores": {"output": scores.name, **reading}}


def _of_one_table(raw: RawModel) -> Iterator[Json]:
    if len(raw.outputs) != 1 or len(raw.outputs[0].shape) != 2:
        return
    width, rows = sorted(raw.outputs[0].shape)
    if width > 32 and strides_of(raw, rows):  # NanoDet-Plus
        yield {"boxes": {"form": "distances", "bins": 8, "cell_offset": 0}, "scores": {"columns": [0, width - 32]}}
    if width == 6:
        yield {"boxes": {"form": "centres"}, "scores": {}, "class_ids": {}}
    if strides_of(raw, rows):
        yield {"boxes": {"form": "corners"}, "scores": {}}


def _of_each_grid(raw: RawModel) -> Iterator[Json]:
    groups = _groups(raw)
    named = {word: names for word in ("obj", "kps") for (stem, _), names in groups.items() if word in stem}
    more: Json = {"objectness": {"output": named["obj"]}} if "obj" in named else {}
    if "kps" in named:
        points = next(width for (stem, width) in groups if "kps" in stem) // 2
        more |= {"points": {"output": named["kps"]}, "keypoints": [points, 2]}
    if len(named) == 2:  # YuNet
        more["objectness"]["geometric_mean"] = True
    plain = [(width, names) for (_, width), names in groups.items() if names not in named.values()]
    if len(plain) == 1 and plain[0][0] > 64:  # a YOLOv8 that is cut ahead of its decoding
        boxes = {"output": plain[0][1], "form": "distances", "bins": 16, "cell_offset": 0.5}
        yield {"boxes": boxes, "scores": {"activation": "sigmoid"}}
    for (width, box_names), (_, score_names) in itertools.permutations(plain, 2) if len(plain) == 2 else ():
        for form, reading in itertools.product(_coded_forms(width, has_objectness="obj" in named), _SCORES[:2]):
            keys = {"boxes": {"output": box_names, **form}, "scores": {"output": score_names, **reading}, **more}
            if "objectness" in keys:
                keys["objectness"] = keys["objectness"] | reading
            yield keys


def _coded_forms(width: int, *, has_objectness: bool) -> Iterator[Json]:
    if width == 4 and has_objectness:
        yield {"form": "cells"}
    for offset in (0.5, 0):
        if width == 4:
            yield from ({"form": form, "cell_offset": offset} for form in ("distances", "pixel-distances"))
        elif width % 4 == 0 and width // 4 in _BINS:
            yield {"form": "distances", "bins": width // 4, "cell_offset": offset}


def _groups(raw: RawModel) -> dict[tuple[str, int], list[str]]:
    """Outputs that hold the same for several grids, by their names without digits and their widths. Finest first."""
    grids = [grid_of(raw.size or (0, 0), stride) for stride in _STRIDES]
    counts = {repeats * grid.columns * grid.rows for grid in grids for repeats in (1, 2)}
    groups: dict[tuple[str, int], list[str]] = {}
    for output in sorted(raw.outputs, key=lambda x: -np.prod(x.shape)):
        shape = output.shape
        if len(shape) == 3 and map_grid(raw, shape[1:]):
            width = shape[0]
        elif (len(shape) == 3 and map_grid(raw, shape[:2])) or (len(shape) == 2 and shape[0] in counts):
            width = shape[-1]
        else:
            return {}
        groups.setdefault((re.sub(r"\d", "", output.name).lower(), width), []).append(output.name)
    return groups if min(map(len, groups.values()), default=0) > 1 else {}
