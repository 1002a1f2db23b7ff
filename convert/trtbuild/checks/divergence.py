"""Finds the first tensor at which a reduced-precision graph leaves its FP32 original."""

from collections.abc import Callable

import numpy as np
import onnx_graphsurgeon as gs

from ..board.results.compare import relative_error
from ..graph.session import Session
from ..passes.fp16 import SUFFIX
from .samples import Feed

_AT_ONCE = 100  # tensors in memory


def first_divergence(
    reference: Callable[[], gs.Graph], reduced: Callable[[], gs.Graph], feed: Feed, tolerance: float
) -> str | None:
    there = reduced().tensors()
    pairs = [
        (node.name or node.op, y.name, y.name + SUFFIX if y.name + SUFFIX in there else y.name)
        for node in reference().nodes
        for y in node.outputs
        if y.name and (y.name in there or y.name + SUFFIX in there)
    ]
    for start in range(0, len(pairs), _AT_ONCE):
        chunk = pairs[start : start + _AT_ONCE]
        expected = Session(reference(), also=[name for _, name, _ in chunk]).run(feed)
        actual = Session(reduced(), also=[twin for _, _, twin in chunk]).run(feed)
        for node, name, twin in chunk:
            wanted = expected[name]
            comparable = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f" and np.isfinite(wanted).all()
            if comparable and relative_error(wanted, actual[twin]) > tolerance:
                return f"'{name}', from node '{node}'"
    return None
