"""YOLOv6: YOLOX's rows with decoded boxes. Since its second release, the objectness is always 1."""

from ....board.base.json_types import Json
from ...raw import RawModel
from . import yolov5, yolox


def fit(raw: RawModel) -> Json | None:
    rows = yolox.rows_of(raw)
    if rows is None:
        return None
    yolox.require_objectness(raw, rows)
    return yolov5.fit_rows(raw, rows, "centres")


def resembles(raw: RawModel) -> bool:
    return [output.name for output in raw.outputs] == ["outputs"]


def pictures(_head: Json) -> Json:
    return {"resize": "letterbox", "fill": 114}
