"""DETR: for each query, a box from 0 to 1 and a softmax over the classes and "no object". No NMS follows."""

from collections.abc import Sequence

import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....graph.ops import Ops
from ....passes.table import Table
from ...raw import Misfit, Output, RawModel
from ..grids import boxes_head
from ..proposals import Proposals

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}

_MOST_QUERIES = 100  # those that use a sigmoid have 300


def fit(raw: RawModel) -> Json | None:
    if not (pair := logits_and_boxes(raw)) or pair[0].shape[1] < 2:
        return None
    return boxes_head("queries", pair, pair[0].shape[1] - 1, nms=None, normalized=True, softmax=True)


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


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    count, width = head["shapes"][0]
    scores = ops("Softmax", tensors[0], axis=2) if head["softmax"] else ops("Sigmoid", tensors[0])
    return Proposals(Table(tensors[1], count, 4), False, Table(scores, count, width).fields(ops, 0, head["classes"]))
