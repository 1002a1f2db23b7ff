"""Whether a layout makes sense of a detector's outputs.

Parity compares a decoding with itself, so it cannot notice a wrong one. Most rules here hold for any input and any
weights, as they follow from what the last operators of a detector compute.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...board.base.json_types import Json
from ...board.tasks.boxes.layouts import Columns, Layout
from ...board.tasks.boxes.proposals import Proposals, read_columns, read_proposals
from ...board.tasks.boxes.stored import layout_of

_SLACK = 0.02  # of a probability, for rounding
_MANY = 50  # boxes, from which their spread says something
_LARGEST_FRACTION = 3  # a box may be larger than its picture
_HUGE = 5  # pictures; an untrained YOLO's boxes are 4 times as wide as the smallest picture that it takes
_CROWD = 5  # objects; a close-up may fill the picture as two or three classes


def in_raw_outputs(outputs: Mapping[str, Any], head: Json) -> str | None:
    """What is wrong with the first sample's boxes and scores, before any are chosen."""
    layout = layout_of(head)
    raw = [np.asarray(outputs[name][0], np.float32) for name in head["outputs"]]
    if not all(np.isfinite(values).all() for values in raw):  # the checks report that
        return None
    with np.errstate(all="ignore"):
        found = read_proposals(raw, layout)
        problems = (*_of_numbers(raw, layout, head["outputs"]), *_of_background(raw, found, layout, head["name"]))
        return next(iter(problems), None) or next(_of_boxes(found, layout, head), None)


def in_results(results: Mapping[str, Any], size: Sequence[int]) -> str | None:
    """What is wrong with the objects found in a real picture of this size."""
    count = int(results["num_detections"][0, 0])
    scores = results["scores"][0, :count]
    boxes = results["boxes"][0, :count]
    sides = (boxes[:, 2:] - boxes[:, :2]) / size
    if count and scores.max() > 1 + _SLACK:
        return f"scores reach {scores.max():.3g}, and a probability is at most 1"
    if count > 2 and (sides.min(1) < 0).mean() > 0.5:
        return "most of the boxes found are empty: they end before they begin"
    if count and (sides.min(1) > _HUGE).all():
        return "every box found is many times the size of the picture"
    if count >= _CROWD and (sides > 0.98).all():
        return f"all {count} boxes found fill the whole picture"
    return None


def _of_numbers(raw: Sequence[Any], layout: Layout, names: Sequence[str]) -> Iterator[str]:
    """Each factor of a score alone, as a small one would hide another that is too large."""
    level = layout.levels[0]
    for what, columns in (("objectness values", level.objectness), ("scores", level.scores)):
        if columns is None:
            continue
        values = _plain(raw, columns)
        lowest = -1 if level.class_ids else 0  # some lists are padded with -1
        are_probabilities = lowest - _SLACK <= values.min() and values.max() <= 1 + _SLACK
        span = f"the {what} in '{names[columns.source.output]}' run from {values.min():.3g} to {values.max():.3g}"
        if not columns.activation and not are_probabilities:
            yield f"{span}, and probabilities run from 0 to 1"
        if columns.activation and values.size > _MANY and 0 <= values.min() < values.max() <= 1 + _SLACK:
            yield f"{span}, so they are probabilities already, and would get a {columns.activation} again"
    if level.class_ids:
        values = _plain(raw, level.class_ids)
        if (np.abs(values - values.round()) > 0.1).mean() > 0.25:
            yield f"the classes in '{names[level.class_ids.source.output]}' are not whole numbers"


def _of_background(raw: Sequence[Any], found: Proposals, layout: Layout, family: str) -> Iterator[str]:
    scores = found.scores
    if found.labels is not None or len(scores) < _MANY:
        return
    is_everywhere = (scores > 0.9).mean(0) > 0.9
    for column in np.flatnonzero(is_everywhere).tolist():
        is_outermost = column in (int(layout.numbers_background), scores.shape[1] - 1)
        if is_outermost and scores.shape[1] > 1 and (np.delete(scores, column, 1) > 0.5).mean() < 0.1:
            yield f"class {column} is certain in nearly every box, as only a background or an objectness is"
    columns = layout.levels[0].scores
    is_softmax = columns.width > 1 and np.allclose(read_columns(raw, columns).sum(1), 1, atol=_SLACK)
    if is_softmax and layout.nms and not (layout.background or layout.levels[0].objectness):
        yield "each box's scores sum to 1, so one of them must stand for the background"
    if family == "ssd" and not is_softmax:
        yield "a box's scores do not sum to 1, as they do with SSD's background"
    if columns.activation == "softmax" and layout.background:
        logits = _plain(raw, columns)
        wins = logits.argmax(1) == (0 if layout.background == "first" else columns.width - 1)
        if (logits < -1).mean() > 0.9 and np.median(logits.max(1)) < 0 and wins.mean() < 0.5:
            yield "the logits are nearly all negative and none stands for the background, so they need a sigmoid"


def _of_boxes(found: Proposals, layout: Layout, head: Json) -> Iterator[str]:
    size = np.array(head["input"], float)
    is_used = found.scores > 0 if found.labels is not None else np.ones(len(found.boxes), bool)
    boxes = found.boxes[is_used] * (np.tile(size, 2) if layout.normalized else 1)
    if not boxes.any():
        return
    sides = boxes[:, 2:] - boxes[:, :2] if found.are_corners else boxes[:, 2:]
    centres = boxes[:, :2] + sides / 2 if found.are_corners else boxes[:, :2]
    is_varied = len(np.unique(boxes[:: len(boxes) // 1000 + 1], axis=0)) >= _MANY
    if np.median((sides / size).max(1)) > _HUGE:
        yield "most boxes are many times the size of the picture, as when they are decoded or scaled twice"
    if (sides.min(1) < 0).mean() > 0.5:
        yield "most boxes are empty: they end before they begin"
    if (np.abs(centres / size - 0.5).max(1) > 1).mean() > 0.5:
        yield "most boxes lie far outside the picture"
    if not layout.normalized and boxes.max() < _LARGEST_FRACTION < size.min() / 8:
        yield f"every box lies within {boxes.max():.2g} pixels of the picture's corner"
    if layout.levels[0].coding or not layout.nms:
        if not layout.levels[0].coding and not found.are_corners and is_varied and _are_corners(boxes):
            yield "the boxes are corners, and are read as a centre and a size"
        return
    if is_varied and (centres.max(0) < size / 8).all():
        yield "every box is centred in the picture's top left corner, as undecoded boxes are"
    if not found.are_corners and (_are_corners(boxes) if is_varied else _are_corners_within(boxes, size)):
        yield "the boxes are corners, and are read as a centre and a size"
    if head["name"] != "boxes" and begins_with_y(centres, size):  # a stated order is believed
        yield "the boxes begin with y, and are read as beginning with x"


def _are_corners(boxes: Any) -> bool:
    """A size has no reason to exceed its centre in every box, and to grow with it."""
    if not (boxes[:, 2:] >= boxes[:, :2]).all():
        return False
    return all(np.corrcoef(boxes[:, axis], boxes[:, axis + 2])[0, 1] > 0.6 for axis in (0, 1))


def _are_corners_within(boxes: Any, size: Any) -> bool:
    """They all fit the picture as corners, and as centres and sizes nearly all stick out of it."""
    fit = (boxes[:, 2:] > boxes[:, :2]).all() and (boxes >= 0).all() and (boxes[:, 2:] <= size).all()
    return bool(len(boxes) >= _MANY and fit and (boxes[:, :2] < 0.4 * boxes[:, 2:]).any(1).mean() > 0.9)


def begins_with_y(centres: Any, size: Any) -> bool:
    """A grid is listed row by row, so its first boxes cross the whole picture and stay near the top."""
    first = centres[: len(centres) // 8] / size
    if len(first) < _MANY:
        return False
    across, down = first.std(0)
    return bool(down > 0.2 and down > 3 * across)


def _plain(raw: Sequence[Any], columns: Columns) -> Any:
    return read_columns(raw, columns._replace(activation=None))
