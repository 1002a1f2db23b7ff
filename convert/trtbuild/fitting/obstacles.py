"""Finds all that a parser cannot take in a graph, by node."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import onnx
import onnx_graphsurgeon as gs

from ..graph.walk import all_nodes
from ..passes.functions import expand
from ..passes.lower import LOWERINGS
from ..passes.rewriting import Rewrite, name_of
from .limit import ANY, REMOVE, Limit
from .operator_limits import OPERATOR_LIMITS
from .releases import NEVER, Parser, Version, span_of
from .type_limits import FLOAT_MODEL, TYPE_LIMITS
from .window_limits import WINDOW_LIMITS

_PLUGIN = "list the library that has it in `plugins`, or " + REMOVE
_FIXES = {
    "NonMaxSuppression": "add `fixed_nms` to `passes`, or for a detector add `detect: {}`, which takes its place",
    "NonZero": "export the model with a mask or TopK in its place, or cut before it with `outputs`",
    **dict.fromkeys(("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul"), FLOAT_MODEL),
    **dict.fromkeys(("DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"), FLOAT_MODEL),
}
_RUNTIMES_OWN = ("com.microsoft", "com.microsoft.nchwc")
# The inputs whose values decide the shape of a node's result
_SHAPE_INPUTS = {
    **dict.fromkeys(("ConstantOfShape", "BlackmanWindow", "HammingWindow", "HannWindow"), (0,)),
    **dict.fromkeys(("Expand", "Reshape", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze", "Upsample"), (1,)),
    "Pad": (1, 3),
    "Range": (0, 1, 2),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
}


@dataclass(frozen=True)
class Obstacle:
    where: str
    problem: str
    fix: str
    who_takes: str = ""
    node: gs.Node | None = None
    repairs: tuple[Rewrite, ...] = ()

    @classmethod
    def at(cls, node: gs.Node, problem: str, fix: str, who_takes: str, repairs: tuple[Rewrite, ...] = ()) -> "Obstacle":
        return cls(f"node '{name_of(node)}'", f"{node.op} {problem}", fix, who_takes, node, repairs)

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.problem, self.who_takes)))


def spellings(op: str) -> tuple[Rewrite, ...]:
    """The ways to do without an operator."""
    return () if _FIXES.get(op) else (LOWERINGS[op], expand) if op in LOWERINGS else (expand,)


@functools.cache
def _limits(parser: Parser, op: str) -> list[Limit]:
    limits = (*TYPE_LIMITS, *OPERATOR_LIMITS, *WINDOW_LIMITS)
    names = {op, ANY} if onnx.defs.has(op) else {op}  # a plugin has its own rules
    return [limit for limit in limits if limit.binds(parser) and names & set(limit.operators.split())]


def _limits_met(node: gs.Node, opset: int, parser: Parser) -> list[Limit]:
    return [limit for limit in _limits(parser, node.op) if limit.is_met_by(node, opset)]


def node_obstacles(graph: gs.Graph, parser: Parser, has_plugins: bool) -> list[Obstacle]:
    """One for each node at most. The graph's types must have been inferred."""
    found = []
    by_data = {id(node): name for node, name in _shaped_by_data(graph, {})}
    for node in all_nodes(graph):
        if parser.lacks(node.op):
            if onnx.defs.has(node.op) or not has_plugins:
                found.append(_lacking(node, graph.opset, parser))
        elif met := _limits_met(node, graph.opset, parser):
            shown = next((limit for limit in met if not limit.repairs), met[0])
            takers = _who_takes(node, graph.opset, parser, max(limit.until for limit in met))
            repairs = tuple(repair for limit in met for repair in limit.repairs) if shown.repairs else ()
            found.append(Obstacle.at(node, shown.problem, shown.fix, takers, repairs))
        elif id(node) in by_data:
            problem = f"takes a shape from the values of '{by_data[id(node)]}'"
            fix = "export the model with those values constant, or taken from an input's shape"
            found.append(Obstacle.at(node, problem, fix, "an engine's shapes can follow only those of its inputs"))
    return found


def _who_takes(node: gs.Node, opset: int, parser: Parser, first: Version, end: Version = NEVER) -> str:
    """Passes over the releases, from `first` on, that have another limit on the node and no rewrite for it."""
    why = ""
    while first and first < NEVER:
        barring = [limit for limit in _limits_met(node, opset, Parser(first)) if not limit.repairs]
        if not barring:
            break
        last = max(barring, key=lambda limit: limit.until)
        first = last.until
        why = f", as it {last.problem}"
    return parser.who_takes(first, end) + why


def _lacking(node: gs.Node, opset: int, parser: Parser) -> Obstacle:
    fix = _FIXES.get(node.op, REMOVE if onnx.defs.has(node.op) else _PLUGIN)
    if node.domain in _RUNTIMES_OWN:
        is_quantized = any(word in node.op for word in ("Quant", "QLinear", "QGemm", "Integer", "NBits"))
        fix = FLOAT_MODEL if is_quantized else "use the model as it was before ONNX Runtime optimised it"
    takers = _who_takes(node, opset, parser, *span_of(node.op))
    return Obstacle.at(node, "is not supported", fix, takers, spellings(node.op))


def _shaped_by_data(graph: gs.Graph, sources: dict[str, str]) -> Iterator[tuple[gs.Node, str]]:
    """Each with the input, or the variable of a loop, that the values come from. `sources` has that for each tensor."""
    sources.update((x.name, x.name) for x in graph.inputs)
    for node in graph.nodes:
        indices = (1,) if (node.op, len(node.inputs)) == ("Resize", 2) else _SHAPE_INPUTS.get(node.op, ())
        if node.op == "Loop" and len(node.outputs) > len(node.inputs) - 2:  # it collects its steps
            indices = (0,)
        if shaping := [
            sources[x.name] for index, x in enumerate(node.inputs) if index in indices and x.name in sources
        ]:
            yield node, shaping[0]
        read = (
            [] if node.op in ("Shape", "Size", "EyeLike") else list(node.inputs[: 1 if node.op == "CastLike" else None])
        )
        for inner in node.subgraphs():
            yield from _shaped_by_data(inner, sources)
            read += inner.outputs
        if source := next((sources[x.name] for x in read if x.name in sources), None):
            sources.update((y.name, source) for y in node.outputs if y.name)
