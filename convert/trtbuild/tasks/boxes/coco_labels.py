"""COCO's JSON: objects with boxes, outlines and keypoints, under class numbers that may have gaps."""

import json
import math
from array import array
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.media import is_result
from ...board.base.text import read_text, some
from ...datasets.dataset import Dataset, Item
from ...datasets.listed_pictures import locate_pictures
from .annotation import Annotation

_LARGEST = 2 << 30
_FIX = "give a COCO file with `images`, `annotations` and `categories`"


def is_coco(path: Path) -> bool:
    """By its two ends, as the file may be hundreds of MB."""
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        start = file.read(1 << 18)
        file.seek(max(path.stat().st_size - (1 << 18), 0))
        return b'"categories"' in (start + file.read()).replace(b"\0", b"")


def read(path: Path, task: str) -> Dataset:
    def compact(value: dict[str, Any]) -> Any:
        """As each is parsed, since a list of Python's floats takes four times the room."""
        if "image_id" in value and "category_id" in value:
            return value["image_id"], _object(value, task)
        return value

    try:
        content = json.loads(read_text(str(path), "COCO annotations", _LARGEST), object_hook=compact)
        if not isinstance(content, dict):
            raise ValueError("it is a list, as detections are, and not an object")
        return _dataset(path, content)
    except KeyError as error:
        raise UsageError(f"{path} is not a COCO annotation file", [("cause", f"{error} is missing")], _FIX) from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is not a COCO annotation file", [("cause", str(error))], _FIX) from error


def _object(value: dict[str, Any], task: str) -> Annotation:
    box = array("d", map(float, value["bbox"]))
    outline = value.get("segmentation") or None
    if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) < 0:
        raise ValueError(f"the bbox {value['bbox']} is not left, top, width and height")
    if task not in ("segment", "obb"):
        outline = None
    elif isinstance(outline, list):
        polygons = outline if isinstance(outline[0], list) else [outline]
        outline = [array("d", map(float, polygon)) for polygon in polygons if len(polygon) >= 6] or None
    points = array("d", map(float, value["keypoints"])) if task == "pose" and value.get("keypoints") else None
    area = float(value.get("area") or box[2] * box[3])
    is_crowd = bool(int(value.get("iscrowd") or 0))
    is_difficult = bool(int(value.get("ignore") or 0))  # converters from Pascal VOC write it
    return Annotation(int(value["category_id"]), box, area, outline, points, is_crowd, is_difficult)


def _dataset(path: Path, content: dict[str, Any]) -> Dataset:
    names = {int(category["id"]): str(category["name"]) for category in content["categories"]}
    images = sorted(content["images"], key=lambda image: str(image["id"]).zfill(20))
    objects: dict[str, list[Annotation]] = {str(image["id"]): [] for image in images}
    if len(objects) < len(images):
        raise ValueError("two images have the same id")
    for annotation in content.get("annotations") or ():
        if isinstance(annotation, dict):
            raise ValueError("an annotation has no `image_id` or no `category_id`")
        image, found = annotation
        if str(image) not in objects or found.category not in names:
            raise ValueError(f"an annotation has image {image} and category {found.category}, and one is not listed")
        objects[str(image)].append(found)
    if not any(objects.values()):
        raise UsageError(f"no labels found in {path}", fix="give the file with the annotations, not the list of images")
    drawings = {str(image["id"]): image["file_name"] for image in images if is_result(Path(image["file_name"]))}
    if labelled := [name for image, name in drawings.items() if objects[image]]:
        fix = "label the pictures that they were drawn on"
        raise UsageError(f"{path} has labels for drawings that `run` made", [("drawings", some(labelled, 3))], fix)
    images = [image for image in images if str(image["id"]) not in drawings]
    objects = {image: found for image, found in objects.items() if image not in drawings}
    files = [Path(image["file_name"].replace("\\", "/")) for image in images]
    pictures = locate_pictures(path, files)
    sizes = [(int(x["width"]), int(x["height"])) if x.get("width") and x.get("height") else None for x in images]
    items = [Item(*parts) for parts in zip(pictures, objects.values(), sizes, strict=True)]
    return Dataset(path, items, dict(sorted(names.items())), annotations=path)
