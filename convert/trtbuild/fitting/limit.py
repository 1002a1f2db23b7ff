"""One thing that some parsers reject or misread, and what to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import onnx_graphsurgeon as gs

from ..graph.ops import Ops
from ..graph.walk import all_nodes
from ..passes.rewriting import Inapplicable, Results, Rewrite, again, name_of
from .conditions import Condition
from .releases import NEVER, Parser, Version

ANY = "*"
CONSTANT = "export it as a constant; if it follows an input's size, fix that size with `inputs.NAME.shape`"
FIXED_SHAPE = "fix the input's size with `inputs.NAME.shape`, so that the node can be rewritten"
REMOVE = "export the model without it, cut it off with `outputs`, or replace it in `passes`"


@dataclass(frozen=True)
class Limit:
    operators: str
    applies: Condition
    problem: str  # follows the operator's name
    until: Version = NEVER  # the first release that takes such a node
    repair: Rewrite | tuple[Rewrite, ...] = ()
    fix: str = REMOVE
    since: Version = ()
    in_rtx: bool = False  # though the newest standard TensorRT takes it
    from_opset: int = 0

    @property
    def repairs(self) -> tuple[Rewrite, ...]:
        return self.repair if isinstance(self.repair, tuple) else (self.repair,)

    def binds(self, parser: Parser) -> bool:
        return self.since <= parser.release < self.until or (parser.is_rtx and self.in_rtx)

    def is_met_by(self, node: gs.Node, opset: int) -> bool:
        try:
            return opset >= self.from_opset and bool(self.applies(node))
        except Inapplicable:
            return False


def setting(**changes: object) -> Rewrite:
    """The repair that changes attributes. None removes one."""
    return lambda ops, node: again(ops, node, None, 0, **changes)


def first_output_only(ops: Ops, node: gs.Node) -> Results:
    return again(ops, node, count=1)


def first_input(_ops: Ops, node: gs.Node) -> Results:
    return node.inputs[0]


def without_absent_inputs(ops: Ops, node: gs.Node) -> Results:
    last = max(index for index, x in enumerate(node.inputs) if x.name)
    return again(ops, node, node.inputs[: last + 1])


def with_named_outputs(ops: Ops, node: gs.Node) -> Results:
    return again(ops, node, count=1 + max(index for index, y in enumerate(node.outputs) if y.name))


def with_defaults(defaults: Mapping[str, Any]) -> Rewrite:
    return lambda ops, node: again(ops, node, None, 0, **{**defaults, **node.attrs})


def without_second_input(ops: Ops, node: gs.Node) -> Results:
    return again(ops, node, node.inputs[:1])


def with_unmistakable_names(ops: Ops, node: gs.Node) -> Results:
    for number, inner in enumerate(each for branch in node.subgraphs() for each in all_nodes(branch)):
        inner.name = f"{name_of(inner)} ({number})"
    return again(ops, node)
