"""Attention in the one form for which TensorRT has a fused kernel: softmax(Q K) V, with nothing transposed between."""

from typing import ClassVar

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import length, rank, require
from .channelwise import is_scalar
from .rewrite import Replacements, Rewrite, aligned, is_op, last_two_swapped, only_reader, producer

_HEAD_ALIGNMENT = 16
_LARGEST_HEAD = 128


class UntransposedAttention(Rewrite):
    """V times the transposed map becomes the map times the transposed V, which is far smaller."""

    name = "untransposed attention"
    pads_heads: ClassVar[bool] = False

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "Softmax"))
        self.rank = rank(node.inputs[0])
        require(self.rank in (3, 4) and node.attrs.get("axis") in (-1, self.rank - 1))
        self.nodes = [node]
        first = producer(node.inputs[0])
        self.scaling = None
        if first and is_op(first, "Mul", "Div"):
            require(isinstance(first.inputs[1], gs.Constant) and is_scalar(first.inputs[1]))
            self.scaling = first
            self.nodes.append(first)
            first = producer(first.inputs[0])
        second = only_reader(node.outputs[0])
        weights = node.outputs[0]
        self.is_transposed = is_op(second, "Transpose")
        if second and self.is_transposed:
            require(list(second.attrs.get("perm", ())) == last_two_swapped(self.rank))
            self.nodes.append(second)
            weights = second.outputs[0]
            second = only_reader(weights)
        require(is_op(first, "MatMul") and is_op(second, "MatMul"))
        assert first and second
        require(second.inputs[int(self.is_transposed)] is weights)
        self.nodes += [first, second]
        self.queries, self.keys = first.inputs
        self.values = second.inputs[int(not self.is_transposed)]
        require(self.values is not weights and all(rank(x) == self.rank for x in (*first.inputs, self.values)))
        self.key_size = length(self.queries, -1)
        self.value_size = length(self.values, -2 if self.is_transposed else -1)
        self.head = aligned(max(self.key_size, self.value_size), _HEAD_ALIGNMENT)
        if self.pads_heads:
            require(self.head <= _LARGEST_HEAD and (self.rank == 3 or min(self.key_size, self.value_size) < self.head))
        else:
            require(self.is_transposed)

    def build(self, ops: Ops) -> Replacements:
        axes = 4 if self.pads_heads else self.rank
        swap = last_two_swapped(axes)
        queries, keys, values = (
            ops.along("Unsqueeze", x, [1]) if axes > self.rank else x for x in (self.queries, self.keys, self.values)
        )
        values = ops("Transpose", values, perm=swap) if self.is_transposed else values
        if self.pads_heads and self.key_size < self.head:
            queries = ops.pad_end(queries, [0, 0, 0, self.head - self.key_size])
            keys = ops.pad_end(keys, [0, 0, self.head - self.key_size, 0])
        pads_values = self.pads_heads and self.value_size < self.head
        values = ops.pad_end(values, [0, 0, 0, self.head - self.value_size]) if pads_values else values
        scores = ops("MatMul", queries, keys)
        if self.scaling:
            scores = ops(self.scaling.op, scores, self.scaling.inputs[1])
        y = ops("MatMul", ops("Softmax", scores, axis=axes - 1), values)
        y = ops.slice(y, 3, 0, self.value_size) if pads_values else y
        y = ops("Transpose", y, perm=swap) if self.is_transposed else y
        return [(self.nodes[-1].outputs[0], ops.along("Squeeze", y, [1]) if axes > self.rank else y)]


class PaddedAttention(UntransposedAttention):
    """Also gives queries, keys and values an axis of heads and one aligned size, with zeros."""

    name = "padded attention"
    pads_heads = True
