"""Recognises the outputs of NVIDIA's NMS plugins, which a model may have with no head. Needs NumPy."""

from typing import Any, Dict, Mapping, Tuple

import numpy as np

from ..base import Arrays
from .decoding import DEFAULTS
from .object_slices import Scene
from .outputs import OUTPUTS
from .task import BoxesTask

_LARGEST_FRACTION = 3  # a box may be larger than its picture
_USUAL_SIZE = 640  # pixels; boxes are compared in those


def are_detections(outputs: Mapping[str, Any]) -> bool:
    """Whether they are a count, boxes, scores and classes, in that order."""
    if [x.dtype.kind for x in outputs.values()] != ["i", "f", "f", "i"]:
        return False
    count, boxes, scores, classes = outputs.values()
    if scores.ndim != 2 or (count.shape, boxes.shape, classes.shape) != (
        (len(scores), 1),
        (*scores.shape, 4),
        scores.shape,
    ):
        return False
    return bool(0 <= count.min() <= count.max() <= scores.shape[1])


class ListedBoxes(BoxesTask):
    """A rounding may swap two rows of such outputs, which says nothing against the objects."""

    def __init__(self, model: Mapping[str, Any], outputs: Arrays) -> None:
        scores = list(outputs.values())[2]
        super().__init__({**model, "detect": {**DEFAULTS, "max_detections": scores.shape[1]}})
        self._has_fractions = _has_fractions(outputs) and bool(list(outputs.values())[1].any())

    @property
    def scene(self) -> Scene:
        scene = super().scene
        if self._has_fractions:
            return scene._replace(size=(_USUAL_SIZE, _USUAL_SIZE), unit=f"{_USUAL_SIZE}ths of the input")
        return scene

    def comparable(self, expected: Arrays, actual: Arrays) -> Tuple[Arrays, Arrays]:
        if not expected.keys() <= actual.keys():
            return expected, actual
        return _as_detections(expected, expected), _as_detections(actual, expected)


def _as_detections(outputs: Arrays, expected: Arrays) -> Dict[str, Any]:
    """Under our own names."""
    found = dict(zip(OUTPUTS, (outputs[name] for name in expected)))
    return {**found, "boxes": found["boxes"] * (_USUAL_SIZE if _has_fractions(expected) else 1)}


def _has_fractions(outputs: Arrays) -> bool:
    return bool((np.abs(list(outputs.values())[1]) < _LARGEST_FRACTION).all())
