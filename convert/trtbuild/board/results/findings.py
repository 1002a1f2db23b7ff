"""What one sample's final results show, in a picture's pixels: for `run`, and for the report. Needs NumPy."""

import base64
import zlib
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from . import rotated
from .detections import detections, limits_hit, task_of
from .masks import class_mask, mask_in_box
from .raw import final_results

Json = Mapping[str, Any]

NOTHING = -1  # in a map: a pixel that the network did not see, or that no object covers

_TOP = 5
_KEPT_OBJECTS, _KEPT_SIDE = 100, 320  # bound what a manifest carries


class Found(NamedTuple):
    category: int
    score: float
    box: Sequence[float]
    keypoints: Optional[List[List[float]]] = None  # x, y, confidence
    rotated_box: Optional[List[float]] = None


class Findings(NamedTuple):
    """A map covers the whole picture, at any size."""

    total: int = 0  # of the objects, of which a record keeps only the best
    objects: Sequence[Found] = ()
    owners: Any = None  # a map of the index of the object whose mask is on top
    classes: Mapping[str, Any] = {}  # a map for each output
    top: Sequence[Tuple[int, float]] = ()
    limits: Sequence[str] = ()


class View(NamedTuple):
    """A picture that was fed: the results' pixels = its own * scale + offset. Each is (x, y)."""

    size: Sequence[int]
    scale: Sequence[float]
    offset: Sequence[float]


def label_of(model: Json, category: int) -> str:
    labels = model.get("labels") or ()
    return str(labels[category]) if 0 <= category < len(labels) else f"class {category}"


def findings_of(outputs: Json, model: Json, view: Optional[View] = None) -> Optional[Findings]:
    """Of the first row. None if nothing says what the outputs mean. With no `view`, in the results' own pixels."""
    task = task_of(model)
    if task is None:
        return None
    if task == "classify":
        return Findings(top=best_classes(outputs[model["head"]["outputs"][0]][0]))
    results = final_results({name: x[:1] if x.ndim else x for name, x in outputs.items()}, model)
    size = view.size if view and not model.get("camera") else None
    frame = view if model.get("camera") else None  # a camera's masks are made at its frame's size
    if task == "semantic":
        masks = {name: class_mask(results, model, name, 0, size) for name in model["head"]["outputs"]}
        return Findings(classes={name: _from_frame(_signed(mask), frame) for name, mask in masks.items()})
    objects, owners = _objects(results, view), None
    if task == "segment":
        owners = _from_frame(_owners(results, model, list(objects), size), frame)
    limits = limits_hit(results) if "limits_hit" in results else ()
    return Findings(len(objects), list(objects.values()), owners, limits=limits)


def best_classes(scores: Any) -> List[Tuple[int, float]]:
    scores = np.asarray(scores, np.float32).ravel()
    return [(int(n), float(scores[n])) for n in np.argsort(-scores, kind="mergesort")[:_TOP] if np.isfinite(scores[n])]


def _objects(results: Json, view: Optional[View]) -> Dict[int, Found]:
    """By their place in the results. One that is not a number cannot be shown."""

    def moved(points: Any) -> Any:
        return ((np.asarray(points, float) - view.offset) / view.scale).clip(0, view.size) if view else points

    objects = {}
    for index, (category, score, box) in enumerate(detections(results)):
        found = Found(category, score, moved(np.reshape(box, (2, 2))).ravel().tolist())
        if "keypoints" in results:
            points = results["keypoints"][0, index]
            found = found._replace(keypoints=np.c_[moved(points[:, :2]), points[:, 2]].tolist())
        if "rotated_boxes" in results:
            turned = results["rotated_boxes"][0, index]
            found = found._replace(
                rotated_box=(rotated.moved(turned, view.scale, view.offset) if view else turned).tolist()
            )
        if all(np.isfinite(part).all() for part in found if part is not None):
            objects[index] = found
    return objects


def _owners(results: Json, model: Json, indices: List[int], size: Optional[Sequence[int]]) -> Any:
    """The smallest mask is on top, so that a table does not hide the cup on it."""
    camera = model.get("camera")
    width, height = size or ((camera["width"], camera["height"]) if camera else model["head"]["input"])
    masks = [mask_in_box(results, model, 0, index, size) for index in indices]
    areas = [int(inside.sum()) for _, _, inside in masks]
    owners = np.full((height, width), NOTHING, np.int16)
    for place in np.argsort(areas)[::-1]:
        left, top, inside = masks[place]
        owners[top : top + inside.shape[0], left : left + inside.shape[1]][inside] = place
    return owners


def _signed(mask: Any) -> Any:
    signed = mask.astype(np.int16)
    return np.where(mask == 255, np.int16(NOTHING), signed) if mask.dtype == np.uint8 else signed


def _from_frame(values: Any, view: Optional[View]) -> Any:
    if view is None:
        return values
    centres = [(np.arange(view.size[axis]) + 0.5) * view.scale[axis] + view.offset[axis] for axis in (0, 1)]
    return values.take(centres[1].astype(int), 0, mode="clip").take(centres[0].astype(int), 1, mode="clip")


def to_record(findings: Findings) -> Dict[str, Any]:
    """For a manifest. Each of `best` is class, score, x1, y1, x2, y2; a map is made smaller, and packed."""
    kept = findings.objects[:_KEPT_OBJECTS]
    record = {"count": findings.total, "best": [[x.category, *_rounded([x.score, *x.box], 4)] for x in kept]}
    more = {
        "keypoints": [_rounded(x.keypoints, 2) for x in kept if x.keypoints],
        "rotated_boxes": [_rounded(x.rotated_box, 4) for x in kept if x.rotated_box],
        "owners": findings.owners is not None and _packed(findings.owners),
        "classes": {name: _packed(mask) for name, mask in findings.classes.items()},
        "top": [list(pair) for pair in findings.top],
    }
    return {**record, **{name: value for name, value in more.items() if value}}


def unpacked(shape: Sequence[int], data: str) -> Any:
    values = zlib.decompressobj().decompress(base64.b64decode(data), 2 * _KEPT_SIDE**2)
    return np.frombuffer(values, "<i2").reshape(shape)


def _packed(values: Any) -> Dict[str, Any]:
    step = -(-max(values.shape) // _KEPT_SIDE)
    small = values[tuple(np.s_[min(step // 2, side - 1) :: step] for side in values.shape)].astype("<i2")
    return {"shape": list(small.shape), "data": base64.b64encode(zlib.compress(small.tobytes())).decode()}


def _rounded(values: Any, digits: int) -> Any:
    return np.round(np.asarray(values, float), digits).tolist()
