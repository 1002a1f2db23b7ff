"""Boxes, instance masks, skeletons and rotated boxes on a picture."""

from collections.abc import Callable

from PIL import Image, ImageDraw
from pydantic import BaseModel, FiniteFloat

from ...board.base.json_types import Json
from ...board.tasks.boxes import rotated
from ...board.tasks.boxes.outputs import Detection
from ...board.tasks.boxes.prediction import Detections
from ...pictures.drawing import Marker, Overlay, colour_of, line_width, tint
from ...pictures.skeletons import draw_skeleton
from ..records import PackedMap

_SEEN = 0.5  # the confidence from which a keypoint is drawn


class _Record(BaseModel):
    count: int
    best: list[tuple[int, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    keypoints: list[list[list[FiniteFloat]]] = []
    rotated_boxes: list[list[FiniteFloat]] = []
    owners: PackedMap | None = None


def from_record(record: Json) -> Detections:
    kept = _Record.model_validate(record)
    nothing = [None] * len(kept.best)
    rows = zip(kept.best, kept.keypoints or nothing, kept.rotated_boxes or nothing, strict=True)
    objects = [Detection(row[0], row[1], row[2:], points, turned) for row, points, turned in rows]
    return Detections(kept.count, objects, kept.owners and kept.owners.values())


def overlay(found: Detections, label: Callable[[int], str]) -> Overlay:
    def paint(layer: Image.Image, scale: float) -> None:
        if found.owners is not None:
            tint(layer, found.owners, {n: colour_of(each.category) for n, each in enumerate(found.objects)})
        canvas = ImageDraw.Draw(layer)
        line = line_width(layer.size)
        for each in reversed(found.objects):
            if each.rotated_box:
                corners = [(x * scale, y * scale) for x, y in rotated.corners(each.rotated_box).tolist()]
                canvas.line([*corners, *corners[:2]], colour_of(each.category), line, "curve")
            draw_skeleton(layer, each.keypoints or (), _SEEN, scale)

    return Overlay([_marker(each, label) for each in found.objects], found.total, paint=paint)


def _marker(found: Detection, label: Callable[[int], str]) -> Marker:
    top = min(rotated.corners(found.rotated_box).tolist(), key=lambda corner: corner[1]) if found.rotated_box else None
    return Marker(f"{label(found.category)} {found.score:.2f}", colour_of(found.category), found.box, top)
