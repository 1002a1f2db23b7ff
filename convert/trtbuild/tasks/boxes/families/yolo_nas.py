"""YOLO-NAS, PP-YOLOE and DAMO-YOLO: one output of corners in pixels, and one with a probability for each class."""

from ....board.base.json_types import Json
from ...raw import Misfit, Output, RawModel
from ..stated import preset


def fit(raw: RawModel) -> Json | None:
    if not (pair := boxes_and_scores(raw)):
        return None
    boxes, scores = pair
    return preset(
        raw,
        boxes={"output": boxes.name, "form": "corners", "normalized": raw.options.get("normalized", False)},
        scores={"output": scores.name},
        each_class=True,
    )


def boxes_and_scores(raw: RawModel) -> tuple[Output, Output] | None:
    """(A, 4), and (A, C) or (C, A). With four classes, only a name tells the two apart."""
    tables = [x for x in raw.outputs if x.is_float and len(x.shape) > 1]
    pairs = [
        (boxes, scores)
        for boxes in tables
        for scores in tables
        if boxes.shape[1:] in ((4,), (1, 4)) and scores != boxes
        if len(scores.shape) == 2 and boxes.shape[0] in scores.shape
    ]
    pairs = [pair for pair in pairs if "box" in pair[0].name.lower() and "box" not in pair[1].name.lower()] or pairs
    if pairs[1:]:
        names = ", ".join(dict.fromkeys(repr(output.name) for pair in pairs for output in pair))
        raise Misfit(
            f"cannot tell which of {names} are the boxes and the scores; state them, as in "
            "`head: {name: boxes, boxes: {output: NAME, form: corners}, scores: {output: NAME}}`"
        )
    return pairs[0] if pairs else None


def resembles(_raw: RawModel) -> bool:
    return False  # only the values tell it from other pairs


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}
