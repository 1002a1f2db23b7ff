"""YOLOv8, YOLO11 and YOLO26, for all four tasks: a box, then its scores, then what the task adds.

The usual export has a column for each cell. An end-to-end one has picked its rows, each with one score and its class.
"""

from collections.abc import Sequence

import onnx_graphsurgeon as gs

from ....board.base.json_types import Json
from ....graph.ops import Ops
from ....passes.table import Table
from ...raw import Misfit, Output, RawModel
from ..grids import boxes_head, prototypes_of, strides_of
from ..proposals import Proposals

_PICKED = 300
_COCO_POSE, _DOTA = 4 + 1 + 17 * 3, 4 + 15 + 1  # the widths of the published models


def fit(raw: RawModel) -> Json | None:
    prototypes = prototypes_of(raw)
    if (prototypes is None) == (raw.task == "segment"):
        return None
    heads = (_fit(raw, output, prototypes, layout) for output in raw.floats(2) for layout in _layouts(raw, output))
    return next(filter(None, heads), None)


def _layouts(raw: RawModel, output: Output) -> list[str]:
    """Those that its sizes allow, the likeliest first."""
    first, second = output.shape
    if second == raw.options.get("cells"):
        return ["columns"]
    if strides_of(raw, second):
        return ["picked", "columns"] if first == _PICKED else ["columns"]
    if strides_of(raw, first):  # an end-to-end export picks 300 rows, or all cells if there are fewer
        return ["picked", "rows"] if first == _PICKED or raw.options.get("end_to_end") else ["rows"]
    is_alone = len(raw.outputs) == 1 + (raw.task == "segment")
    has_other_strides = is_alone and second > first != _PICKED and not raw.options.get("end_to_end")
    return ["columns", "picked"] if has_other_strides else ["picked"]


def _fit(raw: RawModel, output: Output, prototypes: Output | None, layout: str) -> Json | None:
    by_column = layout == "columns"
    is_picked = layout == "picked"
    width = output.shape[0 if by_column else 1]
    more: Json = {"normalized": raw.options.get("normalized", False)}
    if raw.task == "pose":
        if not (points := _keypoints(raw, width - (6 if is_picked else 4 + (raw.classes or 1)))):
            return None
        extras = points[0] * points[1]
        more["keypoints"] = points
    else:
        extras = prototypes.shape[0] if prototypes else int(raw.task == "obb")
    outputs = [output, *filter(None, [prototypes])]
    has_corners = raw.task != "obb"
    if is_picked:
        fits = width == 6 + extras
        return boxes_head("picked", outputs, raw.classes, nms=None, corners=has_corners, **more) if fits else None
    if (classes := width - 4 - extras) < 1:
        return None
    if not by_column and raw.classes == classes - 1:
        raise Misfit(f"'{output.name}' has room for an objectness beside {raw.classes} classes; write `head: yolox`")
    if raw.options.get("end_to_end"):  # our own export, which leaves the picking to the decoding
        more |= {"nms": None, "each_class": True, "corners": has_corners}
    else:
        more |= {"nms": "rotated" if raw.task == "obb" else "greedy", "corners": False}
    return boxes_head("scores", outputs, classes, by_column=by_column, **more)


def _keypoints(raw: RawModel, numbers: int) -> list[int] | None:
    if options := raw.options.get("keypoints"):
        return list(options)
    return next(([numbers // each, each] for each in (3, 2) if numbers > 0 and numbers % each == 0), None)


def resembles(raw: RawModel) -> bool:
    """A pose or an angle looks like more classes, so only the published models' widths count as those."""
    head = fit(raw)
    if not head or len(head["outputs"]) < len(raw.outputs):
        return False
    if head["layout"] == "picked":
        return raw.task != "detect" and (raw.task != "pose" or head["keypoints"] == [17, 3])
    count, width = head["shapes"][0][:: -1 if head["by_column"] else 1]
    return bool(
        strides_of(raw, count)
        and {"pose": width == _COCO_POSE, "obb": width == _DOTA, "detect": width != _DOTA}.get(raw.task, True)
    )


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}


def decode(ops: Ops, tensors: Sequence[gs.Variable], head: Json) -> Proposals:
    by_column = head.get("by_column", False)
    is_picked = head["layout"] == "picked"
    count, width = head["shapes"][0][:: -1 if by_column else 1]
    table = Table(tensors[0], count, width, by_column)
    end = 6 if is_picked else 4 + head["classes"]
    return Proposals(
        table.fields(ops, 0, 4),
        head["corners"],
        table.fields(ops, 4, 5 if is_picked else end),
        table.fields(ops, 5, 6) if is_picked else None,
        table.fields(ops, end) if end < width else None,
    )
