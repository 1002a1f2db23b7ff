"""Source parity: the ONNX model, edits and all, gives the answers of the model that it came from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..board.base.check import Check
from ..board.results.compare import Tolerance
from .parity import check_parity
from .samples import Feed

_FIX = (
    "check `inputs` and `passes`; if the export is at fault, try the other exporter or another opset; "
    "if the error is harmless, raise `checks.tolerance`"
)


def as_source_feed(seen: Feed, inputs: Sequence[Mapping[str, Any]], names: Mapping[str, str]) -> Feed:
    """The source's inputs, from the tensors that took their place in one run. A fixed batch is filled with copies."""
    feed = {}
    for tensor in inputs:
        value, fixed = seen[names[tensor["name"]]].astype(tensor["dtype"], copy=False), (tensor["shape"] or [-1])[0]
        feed[tensor["name"]] = np.repeat(value, fixed, axis=0) if fixed > 1 and value.shape[:1] == (1,) else value
    return feed


def check_source_parity(
    labels: Sequence[str], feeds: Sequence[Feed], expected: Sequence[Feed], actual: Sequence[Feed], tolerance: Tolerance
) -> Check:
    aligned = (
        {name: _like(value, wanted.get(name, value)) for name, value in found.items()}
        for wanted, found in zip(expected, actual, strict=True)
    )
    cases = zip(labels, feeds, expected, strict=True)
    return check_parity("source-parity", cases, lambda _feed: next(aligned), tolerance, None, _FIX)


def _like(value: Any, wanted: Any) -> Any:
    """One row stands for all the copies that filled the source's fixed batch."""
    is_one_row = value.shape[:1] == (1,) and value.shape[1:] == wanted.shape[1:] and wanted.ndim == value.ndim
    return np.broadcast_to(value, wanted.shape) if is_one_row else value
