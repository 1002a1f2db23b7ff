"""YOLOv5 and YOLOv7: a row for each anchor of each cell, with its box, its objectness and its classes."""

from ....board.base.json_types import Json
from ...raw import Misfit, Output, RawModel
from ..grids import has_anchors, prototypes_of, the_one
from ..stated import preset
from . import end_to_end

ANCHORS = {
    "YOLOv5 and YOLOv7-tiny": [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]],
    "YOLOv7": [[12, 16, 19, 36, 40, 28], [36, 75, 76, 55, 72, 146], [142, 110, 192, 243, 459, 401]],
}
_END_TO_END = (300, 6)  # at some sizes, one class gives this shape too
_PROTOTYPES = 32
_LISTS = ("det_boxes", "det_scores", "det_classes", "num_dets")


def fit(raw: RawModel) -> Json | None:
    if lists := end_to_end.fit_lists(raw, _LISTS):
        return lists
    if rows := _rows(raw):
        prototypes = prototypes_of(raw)
        if prototypes and prototypes.shape[0] != _PROTOTYPES:
            raise Misfit(
                f"'{prototypes.name}' may hold the prototypes of masks, or something else; if it does not, cut it off "
                "with `outputs`, and if it does, state them with `masks` in `head: {name: boxes, ...}`"
            )
        return fit_rows(raw, rows, "centres", {"prototypes": prototypes.name} if prototypes else None)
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
    return preset(
        raw,
        boxes={"output": [grid.name for grid in grids], "form": "yolov5", "anchors": anchors},
        objectness={"activation": "sigmoid"},
        scores={"activation": "sigmoid"},
    )


def fit_rows(raw: RawModel, rows: Output, form: str, masks: Json | None = None) -> Json:
    normalized = raw.options.get("normalized", False)
    boxes = {"output": rows.name, "form": form, "transposed": False, "normalized": normalized}
    return preset(raw, boxes=boxes, objectness={}, scores={}, masks=masks)


def _rows(raw: RawModel) -> Output | None:
    return the_one(raw, [rows for rows in raw.floats(2) if rows.shape[1] > 5 and has_anchors(raw, rows.shape[0])])


def raw_grids(raw: RawModel) -> list[Output]:
    """The finest first."""
    grids = sorted((output for output in raw.floats(4) if output.shape[3] > 5), key=lambda grid: -grid.shape[1])
    return grids if len({grid.shape[3] for grid in grids}) == 1 else []


def resembles(raw: RawModel) -> bool:
    rows = _rows(raw)
    return bool(raw.named(*_LISTS) or (rows and rows.shape != _END_TO_END) or raw_grids(raw)[1:])


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}
