"""How far rounding has moved a detector's proposals, for the search for INT8."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...board.tasks.boxes.proposals import read_proposals
from ...board.tasks.boxes.stored import layout_of
from ...quantize.distortion import Errors, Outputs

_FAINTEST = 0.02  # a score that no one looks below
_BOX_WEIGHT = 2.0
_TINY = 1e-12


def of_proposals(expected: Outputs, actual: Outputs, head: Mapping[str, Any]) -> Errors:
    """Of every proposal's scores, and of its box as far as it is believed."""
    layout = layout_of(head)
    error = size = 0.0
    for row in range(len(expected[head["outputs"][0]])):
        wanted, found = (
            read_proposals([np.asarray(outputs[name][row], np.float32) for name in head["outputs"]], layout)
            for outputs in (expected, actual)
        )
        scores, others = (each.scores.reshape(len(each.boxes), -1) for each in (wanted, found))
        best = scores.max(1)
        if layout.nms:
            partners = rows = np.flatnonzero(np.maximum(best, others.max(1)) > min(_FAINTEST, best.max() / 2))
        else:  # such a model sorts its proposals, so they change places
            rows = np.flatnonzero(best > min(_FAINTEST, best.max() / 2))
            partners = np.abs(wanted.boxes[rows, None] - found.boxes).sum(2).argmin(1)
        boxes = wanted.boxes[rows]
        weights = best[rows] ** 2
        sides = np.abs(boxes[:, 2:] - boxes[:, :2] * wanted.are_corners)
        moved = np.minimum(np.square((found.boxes[partners] - boxes) / (np.tile(sides, 2) + _TINY)).sum(1), 1)
        if wanted.extras is not None and wanted.extras[rows].size:
            extras = wanted.extras[rows]
            moved += np.square(found.extras[partners] - extras).mean(1) / (extras.var() + _TINY)
        error += np.square(scores[rows] - others[partners]).sum() + _BOX_WEIGHT * float(weights @ moved)
        size += weights.sum()
    return np.array([error]), np.array([size])
