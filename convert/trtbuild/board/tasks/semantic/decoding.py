"""Class masks, at the size of the frame or of a picture. Needs NumPy."""

from typing import Any, Mapping

import numpy as np

from ...base.placement import Placement, placement_of, seen_span, stretched
from ..maps import Size, blend, framed, nearest

Results = Mapping[str, Any]

_MOST_SCORES = 1 << 26  # 256 MB in FP32


def class_mask(results: Results, model: Mapping[str, Any], name: str, row: int, size: Size = None) -> Any:
    """One class mask of the final results, at the size of the picture that was fed. A camera's takes no `size`."""
    mask = results[name][row]
    if not size:
        return mask
    canvas = mask.shape[::-1]
    return nearest(mask, placement_of({**model, "head": {"input": canvas}}, size), canvas)


def decode_classes(scores: Any, model: Mapping[str, Any], form: Mapping[str, Any], dtype: Any) -> Any:
    """One sample of a semantic head's raw output, as its class mask. `form` is that output's, from the head."""
    if form["holds"] == "classes":
        scores = scores.reshape(scores.shape[:2] if form["channels_last"] else scores.shape[-2:])
    else:
        scores = np.asarray(scores.transpose(2, 0, 1) if form["channels_last"] else scores, np.float32)
    canvas = model["head"]["input"] or scores.shape[:-3:-1]
    placement = placement_of({**model, "head": {"input": canvas}})
    if form["holds"] == "classes":
        return nearest(scores.astype(dtype), placement, canvas)
    is_direct = enlarges_scores(len(scores), placement)
    first = placement if is_direct else stretched(canvas, canvas)
    across, down = (
        blend(first, canvas, scores.shape[:0:-1], axis, np.arange(*seen_span(first, canvas, axis))) for axis in (0, 1)
    )
    enlarged = np.matmul(down[0], np.matmul(scores[:, down[1], across[1]], across[0].T))
    mask = (enlarged.argmax(0) if len(scores) > 1 else enlarged[0] > form["threshold"]).astype(dtype)
    return framed(mask, placement, canvas) if is_direct else nearest(mask, placement, canvas)


def enlarges_scores(classes: int, placement: Placement) -> bool:
    """Otherwise they would take too much memory, and the classes are chosen at the input's size."""
    return bool(classes * placement["size"][0] * placement["size"][1] <= _MOST_SCORES)
