"""What an ONNX file's metadata says of the model. Ultralytics' exporters and ours write it, and so does RapidOCR."""

from __future__ import annotations  # the frameworks' interpreter may be older than ours

import ast
from collections.abc import Mapping
from typing import Any

from .exported import Exported

_TASKS = {
    "detect": "yolov8",
    "segment": "yolov8-seg",
    "pose": "yolov8-pose",
    "obb": "yolov8-obb",
    "classify": "classifier",
    "semantic": "semantic",
}
_PICTURES = {
    "classifier": {"resize": "crop"},
    "rt-detr": {"resize": "stretch"},
    "semantic": {"resize": "letterbox", "fill": 114},
}


def source_metadata_of(metadata: Mapping[str, str]) -> Exported:
    if characters := metadata.get("character"):
        head = {"name": "ctc", "blank": "first", "trained_size": [48, 320], "may_differ": True}
        return Exported(head=head, labels=characters.splitlines())
    names = _literal(metadata.get("names"))
    names = list(names.values()) if isinstance(names, dict) else names
    if not (isinstance(names, list) and names and "stride" in metadata):
        return Exported()
    labels = None if all(str(name).isdigit() for name in names) else list(map(str, names))
    return Exported(head=_head(metadata, len(names)), labels=labels)


def _head(metadata: Mapping[str, str], classes: int) -> dict[str, Any] | None:
    if "task" not in metadata:  # classic YOLOv5's exporter writes none, and the same for its classifiers
        return {"name": "yolov5", "classes": classes, "may_differ": True}
    name = _TASKS.get(metadata["task"])
    if name is None:
        return None
    arguments = _literal(metadata.get("args"))
    has_nms = isinstance(arguments, dict) and bool(arguments.get("nms"))
    end_to_end = metadata.get("end2end") == "True" or "yolov10" in metadata.get("description", "").lower()
    if metadata.get("head") == "RTDETRDecoder" or "rtdetr" in metadata.get("description", "").lower().replace("-", ""):
        name = "rt-detr"
    elif name == "yolov8" and (end_to_end or has_nms):
        name = "yolo-end-to-end"
    head = {"name": name, "classes": classes, "end_to_end": end_to_end, "image": _PICTURES.get(name, {})}
    if has_nms:
        head["nms_inside"] = True
    for key, pair in (("keypoints", metadata.get("kpt_shape")), ("trained_size", metadata.get("imgsz"))):
        if isinstance(values := _literal(pair), (list, tuple)) and list(map(type, values)) == [int, int]:
            head[key] = list(values)
    return head


def _literal(text: str | None) -> Any:
    try:
        return ast.literal_eval(text or "None")
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
