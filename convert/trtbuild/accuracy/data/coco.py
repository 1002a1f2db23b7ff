"""COCO's JSON: objects with boxes, outlines and keypoints, under class numbers that may have gaps."""

import json
import math
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...board.base.errors import UsageError
from ...board.base.text import read_text
from .dataset import Annotation, Dataset, Item, folders_in, require_present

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
    box, outline = array("d", map(float, value["bbox"])), value.get("segmentation") or None
    if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) < 0:
        raise ValueError(f"the bbox {value['bbox']} is not left, top, width and height")
    if task not in ("segment", "obb"):
        outline = None
    elif isinstance(outline, list):
        polygons = outline if isinstance(outline[0], list) else [outline]
        outline = [array("d", map(float, polygon)) for polygon in polygons if len(polygon) >= 6] or None
    points = array("d", map(float, value["keypoints"])) if task == "pose" and value.get("keypoints") else None
    area, is_crowd = float(value.get("area") or box[2] * box[3]), bool(int(value.get("iscrowd") or 0))
    return Annotation(int(value["category_id"]), box, area, outline, points, is_crowd)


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
    files = [Path(image["file_name"].replace("\\", "/")) for image in images]
    pictures = _locate(path, files)
    sizes = [(int(x["width"]), int(x["height"])) if x.get("width") and x.get("height") else None for x in images]
    items = [Item(*parts) for parts in zip(pictures, objects.values(), sizes, strict=True)]
    return Dataset(path, items, dict(sorted(names.items())), annotations=path)


def _folders(path: Path) -> Iterator[Path]:
    """As COCO itself, Roboflow, CVAT and FiftyOne lay them out. `instances_val2017.json` is of `val2017`."""
    split, homes = path.stem.rpartition("_")[2], (path.parent, path.absolute().parent.parent)
    yield from (home / inner for home in homes for inner in (split, f"images/{split}", ".", "images", "data"))
    for home in (homes[0], homes[0] / "images", homes[1] / "images", homes[1]):
        yield from folders_in(home) if home.is_dir() else ()


def _locate(path: Path, files: list[Path]) -> list[Path]:
    """Some tools write paths of the machine that they ran on, so the bare names are tried too."""
    tried = files[:: max(len(files) // 8, 1)]
    best: tuple[int, Path, bool] = (0, path.parent, False)
    for folder in _folders(path):
        for bare in (False, True):
            count = sum((folder / (file.name if bare else file)).is_file() for file in tried)
            best = (count, folder, bare) if count > best[0] else best
        if best[0] == len(tried):
            break
    pictures = [best[1] / (file.name if best[2] else file) for file in files]
    require_present(pictures, path)
    return pictures
