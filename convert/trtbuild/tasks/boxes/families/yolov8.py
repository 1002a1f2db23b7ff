"""YOLOv8, YOLO11 and YOLO26, for all four tasks: a box, then its scores, then what the task adds.

The usual export has a column for each cell. An end-to-end one has picked its rows, each with one score and its class.
"""

from ....board.base.json_types import Json
from ....board.tasks.boxes.stored import layout_of
from ...raw import Misfit, Output, RawModel
from ..grids import has_anchors, prototypes_of, strides_of, the_one
from ..stated import preset

_PICKED = 300
_COCO_POSE, _DOTA = 4 + 1 + 17 * 3, 4 + 15 + 1  # the widths of the published models


def fit(raw: RawModel) -> Json | None:
    prototypes = prototypes_of(raw)
    if (prototypes is None) == (raw.task == "segment"):
        return None
    heads = {}
    for output in raw.floats(2):
        if head := next(filter(None, (_fit(raw, output, prototypes, each) for each in _layouts(raw, output))), None):
            heads[output] = head
    chosen = the_one(raw, list(heads))
    if chosen and any(other.shape[1:] == (4,) and other.shape[0] in chosen.shape for other in raw.outputs):
        return None  # the boxes are in that other output, and this one has only scores
    return heads[chosen] if chosen else None


def _layouts(raw: RawModel, output: Output) -> list[str]:
    """Those that its sizes allow, the likeliest first."""
    first, second = output.shape
    if second == raw.options.get("cells"):
        return ["columns"]
    if strides_of(raw, second):
        return ["picked", "columns"] if first == _PICKED else ["columns"]
    if strides_of(raw, first):  # an end-to-end export picks 300 rows, or all cells if there are fewer
        has_picked = raw.options.get("end_to_end") or "NonMaxSuppression" in raw.last_operators(output.name)
        return ["picked", "rows"] if first == _PICKED or has_picked else ["rows"]
    if first > _PICKED and has_anchors(raw, first):  # every box of a model with anchors, which still needs its NMS
        return []
    is_alone = len(raw.outputs) == 1 + (raw.task == "segment")
    has_other_strides = is_alone and second > first != _PICKED and not raw.options.get("end_to_end")
    return ["columns", "picked"] if has_other_strides else ["picked"]


def _fit(raw: RawModel, output: Output, prototypes: Output | None, layout: str) -> Json | None:
    by_column = layout == "columns"
    is_picked = layout == "picked"
    width = output.shape[0 if by_column else 1]
    keys: Json = {}
    extras = 0
    if raw.task == "pose":
        if not (points := _keypoints(raw, width - (6 if is_picked else 4 + (raw.classes or 1)))):
            return None
        extras = points[0] * points[1]
        keys = {"points": {}, "keypoints": points}
    elif prototypes:
        extras = prototypes.shape[0]
        keys = {"masks": {"prototypes": prototypes.name}}
    elif raw.task == "obb":
        extras = 1
        keys = {"angle": {}}
    classes = width - 4 - extras
    if classes != 2 if is_picked else classes < 1:
        return None
    if layout == "rows" and (raw.classes == classes - 1 or "Exp" in raw.last_operators(output.name)):
        raise Misfit(f"'{output.name}' has room for an objectness beside {classes - 1} classes; write `head: yolox`")
    is_end_to_end = is_picked or bool(raw.options.get("end_to_end"))  # our own export leaves the picking to us
    has_corners = (is_end_to_end or _is_cut_at_corners(raw, output, by_column)) and raw.task != "obb"
    boxes = {
        "output": output.name,
        "form": "corners" if has_corners else "centres",
        "normalized": raw.options.get("normalized", False),
        "transposed": by_column,
    }
    if is_picked:
        keys["class_ids"] = {}
    else:
        keys["each_class"] = is_end_to_end
    return preset(raw, boxes=boxes, scores={}, nms=not is_end_to_end, **keys)


def _is_cut_at_corners(raw: RawModel, output: Output, by_column: bool) -> bool:
    """For an NMS inside the model, Ultralytics' later exporters make the head give corners."""
    values = raw.values(output.name) if raw.options.get("nms_inside") else None
    if values is None:
        return False
    boxes = values[:4] if by_column else values.T[:4]
    return bool((boxes[2:] >= boxes[:2]).all(0).mean() > 0.9)


def _keypoints(raw: RawModel, numbers: int) -> list[int] | None:
    if options := raw.options.get("keypoints"):
        return list(options)
    return next(([numbers // each, each] for each in (3, 2) if numbers > 0 and numbers % each == 0), None)


def resembles(raw: RawModel) -> bool:
    """A pose or an angle looks like more classes, so only the published models' widths count as those."""
    head = fit(raw)
    if not head or len(head["outputs"]) < len(raw.outputs):
        return False
    level = layout_of(head).levels[0]
    if level.class_ids:
        return raw.task != "detect" and (raw.task != "pose" or head["keypoints"] == [17, 3])
    width = level.boxes.source.width
    return bool(
        strides_of(raw, level.boxes.source.rows)
        and {"pose": width == _COCO_POSE, "obb": width == _DOTA, "detect": width != _DOTA}.get(raw.task, True)
    )


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}
