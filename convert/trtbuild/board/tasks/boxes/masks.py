"""Instance masks, at the size of the frame or of a picture. Needs NumPy."""

import math
from typing import Any, Mapping, Tuple

import numpy as np

from ...base.placement import placement_of, seen_span
from ..maps import Size, blend, whole_mask

Results = Mapping[str, Any]


def instance_mask(results: Results, model: Mapping[str, Any], row: int, index: int, size: Size = None) -> Any:
    """Booleans (height, width): of the frame with `camera`, else of the input, or of the picture of `size`."""
    left, top, inside = mask_in_box(results, model, row, index, size)
    return whole_mask(left, top, inside, placement_of(model, size)["size"])


def mask_in_box(
    results: Results, model: Mapping[str, Any], row: int, index: int, size: Size = None
) -> Tuple[int, int, Any]:
    """The part of `instance_mask` that its box covers: its left and top, and its Booleans."""
    own = placement_of(model)
    wanted = placement_of(model, size)
    canvas = model["head"]["input"]
    box = results["boxes"][row][index]
    prototypes = results["mask_prototypes"][row]
    starts = []
    blends = []
    cells = []
    for axis in (0, 1):
        edges = [float(edge) for edge in box[axis::2]]
        if size:
            in_input = [edge * own["scale"][axis] + own["offset"][axis] for edge in edges]
            edges = [(edge - wanted["offset"][axis]) / wanted["scale"][axis] for edge in in_input]
        low, high = seen_span(wanted, canvas, axis)
        start, end = (math.ceil(min(max(edge, low), high)) if math.isfinite(edge) else low for edge in edges)
        if end <= start:
            return 0, 0, np.zeros((0, 0), bool)
        weights, read = blend(wanted, canvas, prototypes.shape[:0:-1], axis, np.arange(start, end))
        starts.append(start)
        blends.append(weights)
        cells.append(read)
    logits = np.einsum("m,myx->yx", results["masks"][row][index], prototypes[:, cells[1], cells[0]])
    return starts[0], starts[1], np.dot(blends[1], np.dot(logits, blends[0].T)) > 0
