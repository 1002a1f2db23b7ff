"""Detectors of boxes in space on a board. Needs NumPy."""

from typing import Any, Dict, List, Mapping, Optional, Sequence

from ...clouds.tensors import CLOUD_COUNTS
from ...differences.tolerance import Tolerance
from ..base import Agreement, Arrays, BoardTask, View, first_row
from .decoding import decode, defaults
from .matching import SameBoxes
from .outputs import COUNT, FINAL_OUTPUTS, Box3d, Scene, boxes_3d, cloud_counts, limits_hit

_RECORDED = 100  # boxes


class Boxes3dTask(BoardTask[Scene]):
    section = "detect3d"
    expectation = "the same objects, with the same scores, boxes and headings"

    def __init__(self, model: Mapping[str, Any]) -> None:
        super().__init__({**model, "labels": model.get("labels") or model["head"].get("usual_labels")})
        self.settings = defaults(self.head)

    @property
    def final_outputs(self) -> Sequence[str]:
        return (*(FINAL_OUTPUTS if self.decoding else ()), CLOUD_COUNTS)

    @property
    def has_ranked_results(self) -> bool:
        return bool(self.decoding)

    @property
    def has_one_set_of_classes(self) -> bool:
        return True

    def results(self, outputs: Arrays, settings: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        return dict(outputs) if self.decoding else decode(outputs, self.model, settings)

    def malformed(self, name: str, values: Any) -> Optional[str]:
        if self.decoding and name == COUNT and not 0 <= values.min() <= values.max() <= self.decoding["max_detections"]:
            return f"'{name}' is {values.ravel().tolist()}"
        return None

    def agreement(self, tolerance: Tolerance) -> Agreement:
        return SameBoxes(self, tolerance)

    @property
    def counts_objects(self) -> bool:
        return bool(self.decoding)

    def counts(self, outputs: Arrays) -> Optional[List[int]]:
        return outputs[COUNT].ravel().tolist() if self.decoding and COUNT in outputs else None

    def classes_shown(self, outputs: Arrays) -> Dict[int, float]:
        return {box.category: box.score for box in reversed(self.predict(outputs).boxes)}

    def limits_reached(self, outputs: Arrays) -> List[str]:
        reached = limits_hit(self.results(outputs))
        return [key for key in reached if self.decoding or key.startswith("lidar.")]

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> Scene:
        results = self.results(first_row(outputs))
        boxes = boxes_3d(results)
        return Scene(boxes, len(boxes), limits_hit(results), cloud_counts(results))

    def describe(self, scene: Scene) -> Dict[str, Any]:
        return {
            "detections": [self._described(box) for box in scene.boxes],
            "limits_hit": list(scene.limits),
            "cloud": scene.counts and dict(scene.counts._asdict()),
        }

    def to_record(self, scene: Scene) -> Dict[str, Any]:
        def short(values: Optional[Sequence[float]]) -> Optional[List[float]]:
            return [round(value, 4) for value in values] if values else None

        best = [
            [
                box.category,
                round(box.score, 4),
                short(box.centre),
                short(box.size),
                round(box.yaw, 5),
                short(box.velocity),
            ]
            for box in scene.boxes[:_RECORDED]
        ]
        return {"count": scene.total, "best": best}

    def _described(self, box: Box3d) -> Dict[str, Any]:
        known = {key: value for key, value in box._asdict().items() if key != "category" and value is not None}
        return {"class": box.category, "label": self.label(box.category), **known}


TASK = Boxes3dTask
