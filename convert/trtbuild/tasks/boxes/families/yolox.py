"""YOLOX: as YOLOv5's rows, but one for each cell, and with boxes that its export usually leaves undecoded."""

import numpy as np

from ....board.base.json_types import Json
from ...raw import Misfit, Output, RawModel
from ..grids import strides_of, the_one
from . import yolov5

_LARGEST_USUAL_LOG_SIZE = 3.5  # 33 strides; most undecoded sizes are far below it, and most sizes in pixels above


def fit(raw: RawModel) -> Json | None:
    rows = rows_of(raw)
    if rows is None:
        return None
    if "Exp" in raw.last_operators(rows.name):  # exported with --decode_in_inference
        return yolov5.fit_rows(raw, rows, "centres")
    if not _holds_pixels(raw, rows):
        return yolov5.fit_rows(raw, rows, "cells")
    require_objectness(raw, rows)
    head = yolov5.fit_rows(raw, rows, "centres")
    return head | {"name": "yolov6"} if _is_always_one(raw, rows) else head  # which sees pictures in another way


def rows_of(raw: RawModel) -> Output | None:
    return the_one(raw, [rows for rows in raw.floats(2) if rows.shape[1] > 5 and strides_of(raw, rows.shape[0])])


def require_objectness(raw: RawModel, rows: Output) -> None:
    """Decoded rows with no objectness have the same shape, with one class more."""
    classes = rows.shape[1] - 5
    if raw.classes == classes or "Exp" in raw.last_operators(rows.name):
        return
    if not _is_always_one(raw, rows):
        raise Misfit(
            f"the fifth number in the rows of '{rows.name}' may be an objectness, or the first class's score; "
            f"add `classes: {classes}` to `head` if it is an objectness"
        )


def _is_always_one(raw: RawModel, rows: Output) -> bool:
    values = raw.values(rows.name)
    return values is None or np.allclose(values[:, 4], 1, atol=0.01)


def _holds_pixels(raw: RawModel, rows: Output) -> bool:
    values = raw.values(rows.name)
    if values is None or raw.size is None:
        return False
    is_spread = values[:, :2].max() > min(raw.size) / 4 and np.median(values[:, :2]) > 1.5
    return bool(is_spread and np.median(values[:, 2:4]) > _LARGEST_USUAL_LOG_SIZE)


def resembles(raw: RawModel) -> bool:
    return len(raw.outputs) == 1 and raw.outputs[0].name not in ("output0", "outputs")  # Ultralytics' and YOLOv6's


def pictures(_head: Json) -> Json:
    return {"resize": "corner", "fill": 114, "channels": "bgr", "scale": 1.0}
