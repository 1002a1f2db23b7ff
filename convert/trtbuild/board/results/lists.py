"""Recognises the outputs of NVIDIA's NMS plugins, which a model may have with no head. Needs NumPy."""

from typing import Any, Dict, Mapping

import numpy as np

from .detections import OUTPUTS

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


def as_detections(outputs: Mapping[str, Any], expected: Mapping[str, Any]) -> Dict[str, Any]:
    """Under our own names."""
    found = dict(zip(OUTPUTS, (outputs[name] for name in expected)))
    is_fraction = (np.abs(list(expected.values())[1]) < _LARGEST_FRACTION).all()
    return {**found, "boxes": found["boxes"] * (_USUAL_SIZE if is_fraction else 1)}
