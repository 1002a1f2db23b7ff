"""A score for each character and for a blank, at each step along the line: PP-OCR, CRNN and LPRNet."""

import contextlib
from typing import Any

import numpy as np

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.tasks.text.decoding import probabilities
from ..raw import Misfit, Output, RawModel, described

_WIDE = 2  # the least width over height of a line's picture
_TALLEST = 64
_LABELS = "give the characters as `labels`: a list, or a file with one on each line"


def fit(raw: RawModel) -> Json | None:
    output = raw.only([x for x in raw.outputs if x.is_float and len(x.shape) in (2, 3) and len(_axes(raw, x)[1]) == 2])
    if not output:
        return None
    batch, sizes = _axes(raw, output)
    blank = raw.options.get("blank")
    if not raw.labels:
        raise Misfit(f"for ctc, {_LABELS}" + ("" if blank else f"; and say {_blank_advice(None)}"))
    fitting = [axis for axis, size in sizes.items() if raw.labels in label_counts(size, blank or "first")]
    if not fitting:
        found = " or ".join(map(str, sizes.values()))
        raise Misfit(f"there are {raw.labels} labels, and the model has {found} classes with the blank; {_LABELS}")
    classes = fitting[-1]
    (steps,) = sizes.keys() - {classes}
    head = described([output], sizes[classes], axes=[batch, steps, classes], has_softmax=True)
    scores = _plain_answer(raw, output.name)
    plain = None if scores is None else probabilities(scores, head)[0]
    winner = _winning_end(plain) if plain is not None and raw.is_trained else None
    if not blank:
        raise Misfit(f"for ctc, say {_blank_advice(winner)}")
    if winner not in (None, blank) and raw.options.get("check_sense") is not False:
        raise Misfit(
            f"`blank` is {blank}, but the model answers a blank picture with its {winner} class; "
            f"write `blank: {winner}`, or `check_sense: false` if you are sure"
        )
    has_softmax = "Softmax" in raw.last_operators(output.name) if plain is None else _are_shares(plain)
    first_label = int(blank == "first" and raw.labels < sizes[classes])
    return {**head, "has_softmax": has_softmax, "blank": blank, "first_label": first_label}


def label_counts(classes: int, blank: str) -> set[int]:
    """With a label for the blank or without one. PaddleOCR's lists lack their last class too, which is a space."""
    return {classes, classes - 1, classes - 2} if blank == "first" else {classes, classes - 1}


def _axes(raw: RawModel, output: Output) -> tuple[int, dict[int, int]]:
    """The batch's axis, and the size of each other one that is longer than 1."""
    shape = (raw.batch, *output.shape)
    # PyTorch's recurrent layers put the steps first.
    if len(shape) == 3 and shape[1] == raw.batch and (answer := _plain_answer(raw, output.name)) is not None:
        shape = answer.shape
    batch = 0 if shape[0] == raw.batch else 1
    return batch, {axis: size for axis, size in enumerate(shape) if axis != batch and size > 1}


def _plain_answer(raw: RawModel, name: str) -> Any:
    with contextlib.suppress(Error):  # the checks say why it does not run
        return raw.answer().get(name)
    return None


def _winning_end(steps: Any) -> str | None:
    """Where a picture shows nothing, most steps are blank."""
    best = steps.argmax(1)
    for end, own, other in (("first", 0, steps.shape[1] - 1), ("last", steps.shape[1] - 1, 0)):
        if (best == own).mean() > 0.5 and other not in best:
            return end
    return None


def _blank_advice(winner: str | None) -> str:
    if winner:
        return f"where the blank is; on a blank picture the {winner} class wins: `head: {{name: ctc, blank: {winner}}}`"
    return "where the blank is: `head: {name: ctc, blank: first}` as in PyTorch, or `last` as in TensorFlow and LPRNet"


def _are_shares(steps: Any) -> bool:
    return bool(steps.min() >= 0 and np.allclose(steps.sum(1), 1, atol=0.02))


def resembles(raw: RawModel) -> bool:
    """One table of scores from a wide and low picture, with fewer steps than that has columns."""
    if len(raw.outputs) > 1 or not raw.size or len(raw.outputs[0].shape) != 2:
        return False
    width, height = raw.size
    sizes = _axes(raw, raw.outputs[0])[1].values()
    return width >= _WIDE * height and height <= _TALLEST and len(sizes) == 2 and min(sizes) <= width


def pictures(head: Json) -> Json:
    """PaddleOCR's where the blank is first, and LPRNet's where it is last."""
    return {"resize": "line" if head["blank"] == "first" else "stretch", "channels": "bgr", "mean": [0.5], "std": [0.5]}
