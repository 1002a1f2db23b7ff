"""Chooses the best of a head's many proposals in the graph, before anything of them is decoded."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes import nms

_HANDS = 251  # a prime, so that neither the anchors nor a line of cells keep to a few of them
_FEWEST_KEPT = 16  # of each hand; all together are then one sort of under 4096
_CANDIDATES_PER_KEPT = 64  # so that a hand keeps four times its fair share


def best_proposals(ops: Ops, logits: gs.Variable, count: int, size: int, score: float) -> nms.Candidates:
    """`logits` is (N, count), and the candidates' `scores` are logits too.

    The proposals are dealt out like cards, the hands are sorted side by side, and then the best of each are sorted
    together. So any number takes two sorts. If a hand has more above `score` than it keeps, that is an overflow.
    """
    threshold = math.log(score / (1 - score)) if score else -80.0
    length = -(-count // _HANDS)
    kept = max(_FEWEST_KEPT, size // _CANDIDATES_PER_KEPT)
    if length <= kept:
        return nms.best_boxes(ops, logits, count, size, threshold)
    padded = ops("Pad", logits, ops.integers(0, 0, 0, length * _HANDS - count), np.finfo(np.float32).min)
    hands = ops("Transpose", ops.reshape(padded, length, _HANDS), perm=[0, 2, 1])
    values, places = ops.several("TopK", 2, hands, ops.integers(kept), axis=2)
    first_of_hand = ops.constant(np.arange(_HANDS).reshape(1, -1, 1), np.int32)
    numbers = ops("Add", ops("Mul", ops.cast(places, np.int32), ops.constant(_HANDS, np.int32)), first_of_hand)
    values = ops.reshape(values, _HANDS * kept)
    chosen = nms.best_boxes(ops, values, _HANDS * kept, size, threshold)
    is_last = np.arange(_HANDS * kept)[None] % kept == kept - 1
    full_hands = ops("Mul", nms.above(ops, values, threshold), is_last)
    has_full_hand = ops.reduce("ReduceMax", full_hands, [1], keep=True)
    return chosen._replace(
        rows=ops("GatherElements", ops.reshape(numbers, _HANDS * kept), chosen.rows, axis=1),
        overflow=ops("Max", has_full_hand, chosen.overflow),
    )
