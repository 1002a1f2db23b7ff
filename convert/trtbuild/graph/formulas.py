"""Lets a formula that is written for NumPy add its nodes to a graph, so that the two cannot differ."""

from dataclasses import dataclass

import onnx_graphsurgeon as gs

from .ops import Ops


@dataclass(frozen=True)
class Term:
    """A tensor in FP32 with Python's arithmetic. A plain number can only be the right operand."""

    ops: Ops
    tensor: gs.Variable

    def apply(self, op: str, *others: "Term | float") -> "Term":
        operands = [other.tensor if isinstance(other, Term) else other for other in others]
        return Term(self.ops, self.ops(op, self.tensor, *operands))

    def __add__(self, other: "Term | float") -> "Term":
        return self.apply("Add", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self.apply("Sub", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self.apply("Mul", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.apply("Div", other)


class GraphMaths:
    """NumPy's functions of these names, for a `Term`."""

    def minimum(self, x: Term, other: Term | float) -> Term:
        return x.apply("Min", other)

    def maximum(self, x: Term, other: Term | float) -> Term:
        return x.apply("Relu") if other == 0 else x.apply("Max", other)

    def floor(self, x: Term) -> Term:
        return x.apply("Floor")

    def ceil(self, x: Term) -> Term:
        return x.apply("Ceil")

    def sqrt(self, x: Term) -> Term:
        return x.apply("Sqrt")

    def exp(self, x: Term) -> Term:
        return x.apply("Exp")

    def log(self, x: Term) -> Term:
        return x.apply("Log")

    def sin(self, x: Term) -> Term:
        return x.apply("Sin")

    def cos(self, x: Term) -> Term:
        return x.apply("Cos")

    def arctan(self, x: Term) -> Term:
        return x.apply("Atan")
