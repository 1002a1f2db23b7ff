"""RT-DETR, D-FINE and RF-DETR: as DETR, but each class has a sigmoid, and the best pairs of query and class count."""

from dataclasses import replace

from ....board.base.json_types import Json
from ...raw import Misfit, Output, RawModel
from ..grids import strides_of
from ..stated import preset
from . import detr, end_to_end

_LISTS = ("boxes", "scores", "labels")
_SIZES = "orig_target_sizes"  # an input of the authors' exports, by which they multiply their boxes


def fit(raw: RawModel) -> Json | None:
    if lists := end_to_end.fit_lists(raw, _LISTS):
        return lists
    head = _fit_queries(raw)
    return head and head | {"sorts_rows": True}  # its encoder picks the queries


def _fit_queries(raw: RawModel) -> Json | None:
    if pair := detr.logits_and_boxes(raw):
        logits, boxes = pair
        queries, width = logits.shape
        background = _unused_logit(raw, logits, boxes)
        raw = replace(raw, labels=width - 1) if background and not raw.classes else raw
        scores = {"output": logits.name, "activation": "sigmoid", "background": background}
        return preset(raw, boxes=detr.query_boxes(boxes), scores=scores, nms=False, each_class=True, most=queries)
    rows = list(raw.floats(2))
    if not len(rows) == len(raw.outputs) == 1 or not rows[0].shape[1] > 4 or strides_of(raw, max(rows[0].shape)):
        return None
    class_ids: Json | None = {} if rows[0].shape[1] == 6 else None  # Ultralytics' older exports give every score
    return preset(raw, boxes=detr.query_boxes(rows[0]), scores={}, class_ids=class_ids, nms=False)


def _unused_logit(raw: RawModel, logits: Output, boxes: Output) -> str | None:
    """RF-DETR has one, unless it was trained on COCO. Its place changed between releases."""
    background: str | None = raw.options.get("background")
    if not background and boxes.name == "dets" and raw.classes == logits.shape[1] - 1:
        raise Misfit(
            f"the model has {logits.shape[1]} logits for {raw.classes} classes; say which is unused: "
            "`head: {name: rf-detr, background: first}` if it was fine-tuned on a Roboflow export with a release "
            "from 1.2.1 to 1.4.1 other than 1.4.0, and otherwise `background: last`"
        )
    return background


def resembles(raw: RawModel) -> bool:
    return _SIZES in raw.other_inputs or bool(raw.named("pred_boxes", "dets"))


def pictures(head: Json) -> Json:
    return {"resize": "stretch", **(detr.IMAGENET if "dets" in head["outputs"] else {})}
