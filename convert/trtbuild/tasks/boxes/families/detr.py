"""DETR: for each query, a box from 0 to 1 and a softmax over the classes and "no object". No NMS follows."""

from ....board.base.json_types import Json
from ...raw import Misfit, Output, RawModel
from ..stated import preset

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}

_MOST_QUERIES = 100  # those that use a sigmoid have 300


def fit(raw: RawModel) -> Json | None:
    if not (pair := logits_and_boxes(raw)) or pair[0].shape[1] < 2:
        return None
    scores = {"output": pair[0].name, "activation": "softmax", "background": "last"}
    return preset(raw, boxes=query_boxes(pair[1]), scores=scores, nms=False)


def query_boxes(output: Output) -> Json:
    return {"output": output.name, "form": "centres", "normalized": True, "transposed": False}


def logits_and_boxes(raw: RawModel) -> list[Output] | None:
    """By the names that the exporters give them, or else by their shapes."""
    every = list(raw.floats(2))
    boxes = [x for x in every if x.shape[1] == 4]
    boxes = [x for x in boxes if x.name in ("pred_boxes", "dets", "boxes")] or boxes
    logits = [x for x in every if boxes and x.shape[0] == boxes[0].shape[0] and (x not in boxes or boxes[1:])]
    logits = [x for x in logits if x.name in ("logits", "pred_logits", "labels")] or logits
    boxes = boxes if len(logits) > 1 else [x for x in boxes if x not in logits]
    if not (boxes and logits):
        return None
    if boxes[1:] or logits[1:]:
        raise Misfit("cannot tell the logits from the boxes; in `outputs`, name them logits and pred_boxes")
    return [*logits, *boxes]


def resembles(raw: RawModel) -> bool:
    pair = logits_and_boxes(raw)
    return bool(pair and "logits" in pair[0].name and pair[0].shape[0] <= _MOST_QUERIES)


def pictures(_head: Json) -> Json:
    return IMAGENET
