"""Finds a Q/DQ pair whose steps are too wide for a score. One scale for boxes in pixels and scores gives that."""

from typing import NamedTuple

import onnx_graphsurgeon as gs

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.tasks.boxes.stored import layout_of
from ...graph import constants
from ..families import sensible_reading
from ..raw import RawModel
from ..reading import cut_raw

_WIDEST_STEP = 0.1  # ten levels; scores of their own get more than a hundred
_KEEP_VALUES = (
    "Cast",
    "Flatten",
    "Gather",
    "Identity",
    "Reshape",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)


class _Pair(NamedTuple):
    quantize: gs.Node
    step: float


def require_fine_scores(raw: RawModel, head: Json) -> None:
    tensors = raw.graph().tensors()
    parts = (part for level in layout_of(head).levels for part in (level.scores, level.objectness))
    for name in dict.fromkeys(head["outputs"][part.source.output] for part in parts if part and not part.activation):
        if pair := _coarse_pair(tensors[name]):
            raise Error(
                f"the Q/DQ pair at '{pair.quantize.name or pair.quantize.outputs[0].name}' cannot hold a score",
                [("cause", f"it rounds the scores in '{name}' to steps of {pair.step:.3g}, and they run from 0 to 1")],
                _advice(raw, head, tensors[name], pair),
            )


def _coarse_pair(tensor: gs.Tensor) -> _Pair | None:
    """That all of this tensor's values have passed."""
    node = tensor.inputs[0] if tensor.inputs else None
    if node is None:
        return None
    if node.op == "QuantizeLinear" and (scale := constants.as_constant(node.inputs[1])) is not None:
        step = float(constants.peek(scale).min())
        if step > _WIDEST_STEP:
            return _Pair(node, step)
    if node.op == "Concat":
        pairs = [_coarse_pair(x) for x in node.inputs]
        return pairs[-1] if all(pairs) else None
    return _coarse_pair(node.inputs[0]) if node.op in (*_KEEP_VALUES, "QuantizeLinear", "DequantizeLinear") else None


def _advice(raw: RawModel, head: Json, output: gs.Tensor, pair: _Pair) -> str:
    again = "build the float model with `precision: int8`, which keeps the head out of INT8"
    before = pair.quantize.inputs[0]
    is_last = output.inputs[0].op == "DequantizeLinear" and output.inputs[0].inputs[0] is pair.quantize.outputs[0]
    if is_last and not _coarse_pair(before):
        names = [before.name if name == output.name else name for name in head["outputs"]]
        if sensible_reading(head["name"], cut_raw(raw, names), [{}]):
            return f"cut the pair off with `outputs: [{', '.join(map(repr, names))}]`, or {again}"
    return f"quantize the model again without its last nodes, or {again}"
