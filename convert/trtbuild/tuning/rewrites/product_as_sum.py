"""A matrix product with few results and a long sum fills no tile of a matrix kernel. It becomes a product and a sum."""

import math

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import dtype_of, given, length, rank, require
from .rewrite import Replacements, Rewrite, is_op, last_two_swapped, readers

_MOST_RESULTS = 8192
_SHORTEST_SUM = 256
_MOST_PRODUCTS = 1 << 25


class ProductAsSum(Rewrite):
    name = "product as sum"

    def __init__(self, node: gs.Node) -> None:
        require(is_op(node, "MatMul", "Gemm") and dtype_of(node.inputs[0]).kind == "f")
        require(not node.attrs.get("transA") and node.attrs.get("alpha", 1) == node.attrs.get("beta", 1) == 1)
        require(not any(x.inputs and x.inputs[0].op == "DequantizeLinear" for x in map(_uncast, node.inputs[:2])))
        self.nodes = [node]
        left, right = node.inputs[:2]
        require(rank(left) == rank(right) > 1)
        first = int(rank(left) > 2)  # a batch of any size has that many results for each sample
        results = math.prod(length(node.outputs[0], axis) for axis in range(first, rank(left)))
        terms = length(left, -1)
        require(results <= _MOST_RESULTS and terms >= _SHORTEST_SUM and results * terms <= _MOST_PRODUCTS)

    def build(self, ops: Ops) -> Replacements:
        node = self.nodes[0]
        left, right = node.inputs[:2]
        axes = rank(left)
        rows = right if node.attrs.get("transB") else _transposed(ops, right)
        products = ops("Mul", ops.along("Unsqueeze", left, [axes - 1]), ops.along("Unsqueeze", rows, [axes - 2]))
        sums = ops.reduce("ReduceSum", products, [axes])
        bias = given(node, 2)
        return [(node.outputs[0], sums if bias is None else ops("Add", sums, bias))]


def _uncast(x: gs.Tensor) -> gs.Tensor:
    return x.inputs[0].inputs[0] if x.inputs and x.inputs[0].op == "Cast" else x


def _transposed(ops: Ops, x: gs.Tensor) -> gs.Tensor:
    """Once, however many products read it."""
    order = last_two_swapped(rank(x))
    made = (node for node in readers(x) if is_op(node, "Transpose") and list(node.attrs.get("perm", ())) == order)
    existing = next(made, None)
    return existing.outputs[0] if existing else ops("Transpose", x, perm=order)
