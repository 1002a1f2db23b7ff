"""A detector's mAP: of boxes, and by its task of masks, keypoints or rotated boxes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from ...board.base.errors import UsageError
from ...board.base.json_types import Json
from ...board.tasks.boxes import rotated
from ...board.tasks.boxes.masks import instance_mask
from ...board.tasks.boxes.outputs import limits_hit
from ...board.tasks.registry import task_name
from ...datasets.classes import IGNORED
from ...datasets.dataset import Dataset, Item
from ...metrics.figure import Figure, Subset
from ...metrics.measure import Array
from ...metrics.metric import Answer, Metric, at_picture_size, require_numbers
from ...metrics.ratio import Ratio
from ...metrics.scorecard import BOXES
from ...store.journal import warn
from .annotation import EVERY_CLASS, Annotation
from .matching import ALL_SIZES, AREAS, encoded, match, size_of, usual_sigmas
from .yolo_labels import read_objects


class _Kind(NamedTuple):
    prefix: str  # of its metrics' names
    coco: str  # its `iouType`
    most: int  # detections of one class in a picture


_BOXES = _Kind("", "bbox", 100)
_OF_TASK = {
    "segment": _Kind("mask ", "segm", 100),
    "pose": _Kind("keypoint ", "keypoints", 20),
    "obb": _Kind("rotated ", "segm", 10000),  # an aerial picture has hundreds
}
_LABELS = {"segment": "outlines", "pose": "keypoints", "obb": "four corners"}
_DRAWN_SIDE = 8192  # rotated boxes are compared as shapes drawn at this size
_USUAL_SCORE = 0.25  # for precision and recall, where the recipe has no `detect.score`
_IGNORED_AT_EVERY_OVERLAP = (1 << 10) - 1


class CocoMap(Metric):
    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        head = model.get("head") or {}
        self._task = str(task_name(model))
        self._limits = Counter[str]()
        self._score = (model.get("detect") or {}).get("score", _USUAL_SCORE)
        self._boxes = bytearray()
        self._points = data.keypoints or head.get("keypoints")
        used = Counter[int]()
        whole = Counter[int]()
        for each in (each for item in data.items for each in self._truths(item, (1, 1))):
            used[each.category] += 1
            whole[each.category] += self._has_more_than_a_box(each)
        del used[EVERY_CLASS]
        self.line_up(used, head.get("classes"))
        counted = [category for category in used if self.classes[category] != IGNORED]
        self._kinds = self._choose_kinds(sum(whole[n] for n in counted), sum(used[n] for n in counted))
        wanted = (model.get("detect") or {}).get("classes")
        self._scored = {index for index in self.classes.values() if not wanted or index in wanted} - {IGNORED}
        if not self._scored & {self.classes[category] for category in used}:
            which = "of the classes in `detect.classes` " if used else ""
            raise UsageError(f"no labels {which}found in {data.place}", fix="give pictures with labelled objects")
        count = head["keypoints"][0] if self._task == "pose" else 1
        self._sigmas = np.array(data.sigmas) if data.sigmas else usual_sigmas(count)

    def _truths(self, item: Item, size: tuple[int, int]) -> list[Annotation]:
        if isinstance(item.truth, Path):
            return read_objects(item.truth, size, self._points)
        return cast(list[Annotation], item.truth)

    def _has_more_than_a_box(self, truth: Annotation) -> bool:
        if self._task != "pose" or truth.keypoints is None:
            return truth.outline is not None and self._task != "pose"
        ours = self.model["head"]["keypoints"][0]
        data = self.data
        if {len(truth.keypoints) / 3, len(data.sigmas or ()) or ours} != {ours}:
            message = (
                f"{data.place} has {len(truth.keypoints) // 3} keypoints for each object, and the model has {ours}"
            )
            raise UsageError(message, fix="give data that is labelled for this model, with as many `kpt_oks_sigmas`")
        return True

    def _choose_kinds(self, whole: int, count: int) -> list[_Kind]:
        task = self._task
        place = self.data.place
        if task == "detect" or not count:
            return [_BOXES]
        if whole == count or (whole and task == "pose"):  # an object with no keypoints is ignored, as in COCO
            return [_OF_TASK[task]] + [_BOXES] * (task != "obb")
        if whole or task == "obb":
            message = f"{count - whole:,} of the {count:,} objects in {place} have no {_LABELS[task]}"
            raise UsageError(message, fix="label every object in the same way")
        warn(f"{place} has no {_LABELS[task]}, so only the boxes are scored")
        self.unscored = ["keypoints" if task == "pose" else "masks"]
        return [_BOXES]

    def add(self, answer: Answer) -> None:
        size = answer.placement.size
        results = answer.results
        answer.item.require_size(size)
        count = int(results["num_detections"][0][0])
        for name in results.keys() & {"scores", "boxes", "keypoints", "rotated_boxes", "masks"}:
            require_numbers(results[name][0][:count], name, answer)
        self._limits.update(limits_hit(results) if "limits_hit" in results else ())
        classes, scores = (results[name][0][:count].tolist() for name in ("classes", "scores"))
        truths = list(self._in_model_classes(self._truths(answer.item, size), set(classes)))
        corners = np.array([answer.placement.to_picture(box) for box in results["boxes"][0][:count].tolist()])
        corners = corners.reshape(-1, 4)
        areas = np.prod(corners[:, 2:] - corners[:, :2], axis=1).clip(0).tolist()
        for kind in self._kinds:
            self._add(kind, answer, truths, classes, scores, areas)
        rows = zip(classes, scores, corners / np.tile(size, 2), strict=True)
        self._boxes += np.array([(answer.number, *row) for row in rows if row[1] >= self._score], BOXES).tobytes()

    def _in_model_classes(self, truths: list[Annotation], detected: set[int]) -> Iterator[Annotation]:
        """What is ignored stands once for each class that was detected, as matching goes class by class."""
        for truth in truths:
            index = IGNORED if truth.category == EVERY_CLASS else self.classes[truth.category]
            if index in self._scored:
                yield truth._replace(category=index)
            elif index == IGNORED:
                yield from (truth._replace(category=other, is_difficult=True) for other in detected & self._scored)

    def _add(
        self,
        kind: _Kind,
        answer: Answer,
        truths: list[Annotation],
        classes: list[int],
        scores: list[float],
        areas: list[float],
    ) -> None:
        labelled = {each.category for each in truths}
        size = answer.placement.size
        zoom = max(_DRAWN_SIDE // max(size), 1) if self._task == "obb" else 1
        found = []
        wrong = Counter[int]()
        for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
            category = classes[index]
            if category in labelled:
                shape = self._shape(kind, answer, index, zoom)
                found.append({"category_id": category, "score": scores[index], "area": areas[index], **shape})
            elif category in self._scored and wrong[category] < kind.most:  # it can match nothing, so is not drawn
                wrong[category] += 1
                for name in (ALL_SIZES, size_of(areas[index])):
                    self.note_found(kind.prefix + name, [(answer.number, category, scores[index], 0, 0)])
        described = [{"category_id": each.category, **self._label(each, zoom)} for each in truths]
        drawn = [side * zoom for side in size]
        for each in match(described, found, kind.coco, drawn, kind.most, self._sigmas) if truths else ():
            place = (answer.number, each.category)
            rows = [(*place, *row) for row in each.found if row[2] != _IGNORED_AT_EVERY_OVERLAP]
            self.note_found(kind.prefix + each.size, rows)
            if each.labelled:
                self.note_counts(kind.prefix + each.size, [(*place, each.labelled, 0, each.labelled)])

    def _label(self, truth: Annotation, zoom: int) -> Json:
        left, top, width, height = truth.box
        outline = truth.outline or [[left, top, left + width, top, left + width, top + height, left, top + height]]
        points = list(truth.keypoints or ()) or [0.0] * 3 * len(self._sigmas)
        return {
            "bbox": list(truth.box),
            "area": truth.area,
            "ignore": truth.is_difficult,
            "iscrowd": truth.is_crowd,
            "segmentation": [[x * zoom for x in part] for part in outline] if isinstance(outline, list) else outline,
            "keypoints": points,
            "num_keypoints": sum(seen > 0 for seen in points[2::3]),
        }

    def _shape(self, kind: _Kind, answer: Answer, index: int, zoom: int) -> Json:
        results = answer.results
        placement = answer.placement
        model = self.model
        if kind is _BOXES:
            left, top, right, bottom = placement.to_picture(results["boxes"][0][index].tolist())
            return {"bbox": [left, top, right - left, bottom - top]}
        if self._task == "pose":
            points = np.array(results["keypoints"][0][index], float)
            points[:, :2] = (points[:, :2] - placement.offset) / placement.scale
            return {"keypoints": points.ravel()}
        if self._task == "obb":
            turned = results["rotated_boxes"][0][index].tolist()
            corners = (rotated.corners(turned) - placement.offset) / placement.scale
            return {"segmentation": [(corners * zoom).clip(-_DRAWN_SIDE, 4 * _DRAWN_SIDE * zoom).ravel().tolist()]}
        if model.get("camera"):
            return {"segmentation": encoded(at_picture_size(instance_mask(results, model, 0, index), placement, 0))}
        return {"segmentation": encoded(instance_mask(results, model, 0, index, placement.size))}

    def figures(self) -> Iterator[Figure]:
        for limit, count in self._limits.items() if self.model.get("detect") else ():
            warn(f"{count:,} of the labelled pictures reach `detect.{limit}`; raising it may raise the score")
        for kind in self._kinds:
            measure = self.average_precision(kind.prefix)
            yield Figure(f"{kind.prefix}mAP50-95", measure)
            yield Figure(f"{kind.prefix}mAP50", replace(measure, overlaps=1))
            yield Figure(f"{kind.prefix}mAP75", replace(measure, first_overlap=5, overlaps=1))
        precision, recall = self.average_precision(self._kinds[0].prefix).at_score(self._score)
        both = precision.copy()
        both["amount"] *= 2
        both["total"] += both["labelled"]
        # Precision may fall because recall rises, so it counts against a release only through F1.
        yield Figure("precision", Ratio(precision, pooled=True), role="shown")
        yield Figure("recall", Ratio(recall, pooled=True, counts_hits=True), role="judged")
        yield Figure("F1", Ratio(both, pooled=True), role="judged")

    def subsets(self) -> Iterator[Subset]:
        prefix = self._kinds[0].prefix
        return (Subset("size", name, self.average_precision(prefix + name)) for name in AREAS if name != ALL_SIZES)

    def boxes(self) -> Array:
        return np.frombuffer(self._boxes, BOXES)
