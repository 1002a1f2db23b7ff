"""RT-DETR, D-FINE and RF-DETR: as DETR, but each class has a sigmoid, and the best pairs of query and class count."""

from collections.abc import Sequence

import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....graph.ops import Ops
from ...raw import RawModel
from ..grids import boxes_head, strides_of
from ..proposals import Proposals
from . import detr, end_to_end

_LISTS = ("boxes", "scores", "labels")
_SIZES = "orig_target_sizes"  # an input of the authors' exports, by which they multiply their boxes


def fit(raw: RawModel) -> Json | None:
    if lists := end_to_end.fit_lists(raw, _LISTS, size_input=_SIZES if _SIZES in raw.other_inputs else None):
        return lists
    usual: Json = {"nms": None, "normalized": True, "sorts_rows": True}  # its encoder picks the queries
    if pair := detr.logits_and_boxes(raw):
        queries, width = pair[0].shape
        has_background = pair[1].name == "dets" and raw.classes == width - 1  # RF-DETR, unless trained on COCO
        return boxes_head(
            "queries", pair, width - has_background, softmax=False, each_class=True, most=queries, **usual
        )
    rows = list(raw.floats(2))
    if not len(rows) == len(raw.outputs) == 1 or not rows[0].shape[1] > 4 or strides_of(raw, max(rows[0].shape)):
        return None
    if rows[0].shape[1] == 6:  # Ultralytics' export
        return boxes_head("picked", rows, raw.classes, corners=False, **usual)
    return boxes_head("scores", rows, rows[0].shape[1] - 4, by_column=False, corners=False, **usual)  # its older one


def resembles(raw: RawModel) -> bool:
    return _SIZES in raw.other_inputs or bool(raw.named("pred_boxes", "dets"))


def pictures(head: Json) -> Json:
    return {"resize": "stretch", **(detr.IMAGENET if "dets" in head["outputs"] else {})}


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    return (detr.decode if head["layout"] == "queries" else end_to_end.decode)(ops, tensors, head)
