"""YOLOv5 and YOLOv7: a row for each anchor of each cell, with its box, its objectness and its classes."""

from collections.abc import Sequence

import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....graph.ops import Ops
from ....passes.table import Table
from ...raw import Misfit, Output, RawModel
from ..grids import boxes_head, prototypes_of, strides_of
from ..proposals import Proposals
from . import darknet, end_to_end

ANCHORS = {
    "YOLOv5 and YOLOv7-tiny": [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]],
    "YOLOv7": [[12, 16, 19, 36, 40, 28], [36, 75, 76, 55, 72, 146], [142, 110, 192, 243, 459, 401]],
}
_END_TO_END = (300, 6)  # at some sizes, one class gives this shape too
_LISTS = ("det_boxes", "det_scores", "det_classes", "num_dets")


def fit(raw: RawModel) -> Json | None:
    if lists := end_to_end.fit_lists(raw, _LISTS):
        return lists
    if rows := _rows(raw):
        if prototypes := prototypes_of(raw):
            raise Misfit(f"'{prototypes.name}' holds masks, and YOLOv5's masks are not decoded; use yolov8-seg")
        return boxes_head("objectness", [rows], rows.shape[1] - 5, normalized=raw.options.get("normalized", False))
    if not (grids := raw_grids(raw)):
        return None
    anchors = raw.options.get("anchors") or []
    counts = [2 * grid.shape[0] for grid in grids]
    if list(map(len, anchors)) != counts:
        usual = "; ".join(f"{models} have {values}" for models, values in ANCHORS.items())
        raise Misfit(
            f"raw grids need the model's anchors, as lists of {counts} numbers: "
            f"write `head: {{name: yolov5, anchors: [...]}}`. Unless training changed them, {usual}"
        )
    classes = grids[0].shape[3] - 5
    shared = {"classes": classes, "scale_x_y": 2.0, "new_coords": True, "logits": True}
    levels = [{"anchors": list(zip(sizes[::2], sizes[1::2], strict=True)), **shared} for sizes in anchors]
    return boxes_head("anchored", grids, classes, levels=levels)


def _rows(raw: RawModel) -> Output | None:
    rows = (output for output in raw.floats(2) if output.shape[1] > 5)
    return next((x for x in rows if _has_anchors(raw, x.shape[0])), None)


def _has_anchors(raw: RawModel, rows: int) -> bool:
    """Three for each cell, unless the model was given more or fewer."""
    return any(
        rows % anchors == 0 and strides_of(raw, rows // anchors) for anchors in (3, 2, 4, 5, 6)
    ) and not strides_of(raw, rows)


def raw_grids(raw: RawModel) -> list[Output]:
    """The finest first."""
    grids = sorted((output for output in raw.floats(4) if output.shape[3] > 5), key=lambda grid: -grid.shape[1])
    return grids if len({grid.shape[3] for grid in grids}) == 1 else []


def resembles(raw: RawModel) -> bool:
    rows = _rows(raw)
    return bool(raw.named(*_LISTS) or (rows and rows.shape != _END_TO_END) or raw_grids(raw)[1:])


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    if head["layout"] != "objectness":
        return (darknet.decode if head["layout"] == "anchored" else end_to_end.decode)(ops, tensors, head)
    rows = Table(tensors[0], *head["shapes"][0])
    scores = ops("Mul", rows.fields(ops, 4, 5).tensor, rows.fields(ops, 5).tensor)
    return Proposals(rows.fields(ops, 0, 4), False, Table(scores, rows.count, head["classes"]))
