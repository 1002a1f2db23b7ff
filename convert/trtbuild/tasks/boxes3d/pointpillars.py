"""PointPillars' head: scores, box offsets and a direction for each anchor of each cell."""

from ...board.base.json_types import Json
from ...board.tasks.boxes3d.layouts import ANCHORS
from ..raw import Misfit, Output, RawModel, described

KITTI_ANCHORS = [[3.9, 1.6, 1.56, -1.78], [0.8, 0.6, 1.73, -0.6], [1.76, 0.6, 1.73, -0.6]]
_KITTI_LABELS = ["Car", "Pedestrian", "Cyclist"]
_YAWS = [0.0, 1.57]
_DIRECTION_OFFSET = 0.78539


def fit(raw: RawModel) -> Json | None:
    maps = list(raw.floats(3))
    is_channels_last = len({x.shape[:2] for x in maps}) == 1
    if raw.size or len(maps) not in (2, 3) or not (is_channels_last or len({x.shape[1:] for x in maps}) == 1):
        return None
    maps.sort(key=_role)
    scores, boxes, *directions = (x.shape[2 if is_channels_last else 0] for x in maps)
    anchors = boxes // 7
    if not anchors or boxes % 7 or scores % anchors or directions not in ([], [2 * anchors]):
        return None

    classes = scores // anchors
    shapes = raw.options.get("anchor_boxes")
    yaws = raw.options.get("anchor_yaws") or _YAWS
    if len(shapes or KITTI_ANCHORS) * len(yaws) != anchors or not (shapes or classes == len(KITTI_ANCHORS)):
        example = "anchor_boxes: [[LENGTH, WIDTH, HEIGHT, LOWEST_Z], ...], anchor_yaws: [0, 1.57]"
        has = f"the model has {classes} classes, and {anchors} anchors a cell, one for each box at each yaw"
        raise Misfit(f"{has}; give those of its training, as in `head: {{name: pointpillars, {example}}}`")
    rows, columns = maps[0].shape[:2] if is_channels_last else maps[0].shape[1:]
    shapes = [list(each) for each in shapes or KITTI_ANCHORS]
    return described(
        maps,
        classes,
        layout=ANCHORS,
        has_sigmoid="Sigmoid" in raw.last_operators(maps[0].name),
        grid=[columns, rows],
        channels_last=is_channels_last,
        anchor_boxes=shapes,
        anchor_yaws=yaws,
        direction_offset=raw.options.get("direction_offset", _DIRECTION_OFFSET),
        usual_labels=_KITTI_LABELS if shapes == KITTI_ANCHORS and classes == len(_KITTI_LABELS) else None,
    )


def resembles(raw: RawModel) -> bool:
    """Never from the outputs alone, which a detector of pictures may have too."""
    return False


def pictures(head: Json) -> Json:
    return {}


def _role(output: Output) -> int:
    """The scores come first, then the boxes, then the directions. Outputs whose names say nothing keep their order."""
    name = output.name.lower()
    return 2 if "dir" in name else 0 if "cls" in name or "score" in name else 1
