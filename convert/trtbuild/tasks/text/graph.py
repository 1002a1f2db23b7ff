"""Replaces the scores of each step with the characters that they stand for. The board's `decode` is its twin."""

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.tasks.text import decoding
from ...graph.ops import Ops
from ...passes.nms import above
from ..graph import best_of, put_results, take_outputs


def add_characters(graph: gs.Graph, head: Json) -> None:
    """The text is not packed, so no shape depends on it, and the number of steps may follow the input's width."""
    ops = Ops(graph, "ocr")
    declared = graph.tensors()[head["outputs"][0]].shape
    batch, steps = (declared[axis] for axis in head["axes"][:2]) if declared else ("N", "steps")
    with put_results(ops, head):
        (raw,) = take_outputs(ops, head, decoding.FINAL_OUTPUTS)
        best, scores = (ops.reshape(each, -1) for each in _best_classes(ops, raw, head))
        previous = ops("Concat", ops("Sub", ops.slice(best, 1, 0, 1), 1.0), ops.slice(best, 1, 0, -1), axis=1)
        is_new = _differs(ops, best, previous)
        is_character = _differs(ops, best, decoding.blank_class(head))
        characters = _where(ops, is_new, ops("Sub", best, head["first_label"]), decoding.REPEAT)
        characters = _where(ops, is_character, characters, decoding.BLANK)
        is_kept = ops("Mul", is_new, is_character)
        total, count = (ops.reduce("ReduceSum", x, [1], keep=True) for x in (ops("Mul", scores, is_kept), is_kept))
        ops.output(ops.cast(characters, np.int32), decoding.CHARACTERS, np.int32, [batch, steps])
        ops.output(scores, decoding.STEP_SCORES, np.float32, [batch, steps])
        ops.output(ops("Div", total, ops("Max", count, 1.0)), decoding.TEXT_SCORE, np.float32, [batch, 1])


def _best_classes(ops: Ops, raw: gs.Variable, head: Json) -> tuple[gs.Variable, gs.Variable]:
    """Each step's class and its probability."""
    order = decoding.axis_order(head)
    last = len(order) - 1
    x = raw if order == sorted(order) else ops("Transpose", raw, perm=order)
    best, highest = best_of(ops, x, last)
    if head["has_softmax"]:
        return best, highest
    return best, ops("Div", 1.0, ops.reduce("ReduceSum", ops("Exp", ops("Sub", x, highest)), [last], keep=True))


def _differs(ops: Ops, x: gs.Variable, other: gs.Variable | float) -> gs.Variable:
    return above(ops, ops("Abs", ops("Sub", x, other)), 0.0)


def _where(ops: Ops, flags: gs.Variable, x: gs.Variable, otherwise: float) -> gs.Variable:
    return ops("Add", ops("Mul", ops("Sub", x, otherwise), flags), otherwise)
