"""Rewrites a graph until a parser takes it, and tells what is left if it never does."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..board.targets.faults import FAULTS, GATHERS
from ..graph import types
from ..graph.walk import all_nodes
from ..passes.fold_constants import fold_constants
from ..passes.functions import inline_functions
from ..passes.kernels import drop_once_for_all_pairs
from ..passes.lower import LOWERINGS, NOT_IN_ONNX, lower
from ..passes.lowerings.efficient_nms import CANDIDATES, ROUNDS
from ..passes.opset import convert_opset, lower_opset
from ..passes.rewriting import rewrite_nodes
from ..plugin_ops import efficient_nms
from ..recipe.profiles import Profiles
from .interface import type_obstacles
from .limit import REMOVE
from .obstacles import Obstacle, node_obstacles, spellings
from .releases import NEWEST, Parser

_MOST_ROUNDS = 40  # a rewrite may bring nodes that need one themselves
_MOST_NAMED = 20
_OLDEST_OPSET = 11  # that our rewrites and `lower_opset` can write
_NEWEST_OPSET = Parser(NEWEST).highest_opset


@dataclass
class Fitting:
    graph: gs.Graph
    parser: Parser
    has_plugins: bool = False  # the recipe lists some, so any operator that ONNX does not know may be theirs
    profiles: Profiles = field(default_factory=list)
    rewrites: list[Json] = field(default_factory=list, init=False)  # for the manifest
    warnings: list[str] = field(default_factory=list, init=False)
    _origins: dict[int, tuple[gs.Node, Obstacle]] = field(default_factory=dict, init=False)

    def run(self) -> list[Obstacle]:
        """Returns what is left, each at the model's own node."""
        graph = self.graph
        self._note(inline_functions(graph), "the model has functions", "inlined")
        for op in lower(graph, NOT_IN_ONNX):
            self._note(True, f"{op} is not in ONNX", "spelt out")
        if any(fault.workaround == GATHERS and fault.is_in(self.parser.release) for fault in FAULTS):
            self._note(bool(lower(graph, ["GridSample"])), "GridSample is reported to give wrong answers", "Gather")
        if not self.parser.is_rtx:  # no later standard release has been tried with it, and only RTX is known to gain
            self._note(drop_once_for_all_pairs(graph), "a reduction before NMS crashes TensorRT 8.5", "nothing")
        self._take_known_branches()
        found = self._obstacles()
        for _ in range(_MOST_ROUNDS):
            if not found:
                break
            if self._fold() and not (found := self._obstacles()):
                break
            if not (self._repair(found) or self._fold(weights=True)):
                break
            found = self._obstacles()
            if self._take_known_branches():  # of an operator's own definition, now at an opset that can be folded
                found = self._obstacles()
        if not found and graph.opset > self.parser.highest_opset:
            self._reach_old_opset()
        own = (self._origins.get(id(each.node), (None, each))[1] for each in found)
        return [*{each.where: each for each in own}.values(), *type_obstacles(graph, self.parser)]

    def _note(self, happened: bool, reason: str, became: str) -> bool:
        record = {"reason": reason, "became": became}
        if happened and record not in self.rewrites:
            self.rewrites.append(record)
        return happened

    def _take_known_branches(self) -> bool:
        return any(node.op == "If" for node in all_nodes(self.graph)) and self._fold()

    def _obstacles(self) -> list[Obstacle]:
        graph = self.graph
        parser = self.parser
        types.infer(graph)
        found = node_obstacles(graph, parser, self.has_plugins)
        # The opset comes last, as repairs are written for the model's own. Only folding needs a released one first.
        wanted = _NEWEST_OPSET if found else max(parser.highest_opset, _OLDEST_OPSET)
        if (opset := graph.opset) <= wanted:
            return found
        if not (blocked := lower_opset(graph, wanted)):
            self._note(True, f"opset {opset} is too new", f"opset {wanted}")
            return self._obstacles()
        if parser.release >= (10, 0) and opset <= _NEWEST_OPSET:  # support is by operator, and these have it
            return found
        takers = "no release that we know takes it" if opset > _NEWEST_OPSET else parser.who_takes((10, 0))
        others = {id(each.node) for each in found}
        problems = (
            (node, f"needs an opset above {wanted}: it {why}") for node, why in blocked if id(node) not in others
        )
        return found + [Obstacle.at(node, text, REMOVE, takers, spellings(node.op)) for node, text in problems]

    def _reach_old_opset(self) -> None:
        opset = self.graph.opset
        highest = self.parser.highest_opset
        cause = convert_opset(self.graph, highest) if highest < _OLDEST_OPSET else "an operator is not in that one"
        if not self._note(not cause, f"opset {opset} is too new", f"opset {highest}"):
            self.warnings.append(f"TensorRT reads opsets up to {highest}, and the model stays at {opset}: {cause}")

    def _repair(self, found: list[Obstacle]) -> bool:
        graph = self.graph
        opset = self.graph.opset
        if not any(each.repairs for each in found):
            return False
        if opset < _OLDEST_OPSET <= self.parser.highest_opset and not convert_opset(graph, _OLDEST_OPSET):
            return self._note(True, f"rewrites need a newer opset than {opset}", f"opset {_OLDEST_OPSET}")
        by_node = {id(each.node): each for each in found}
        with self._sizes_of_the_profiles():
            done = rewrite_nodes(graph, lambda node: by_node[id(node)].repairs if id(node) in by_node else ())
        records = {record["reason"]: record for record in self.rewrites}
        for each in done:
            obstacle = by_node[id(each.node)]
            is_own = id(each.node) not in self._origins
            origin = obstacle if is_own else self._origins[id(each.node)][1]
            # A node that was only adjusted answers for itself. One of several stands for the node that they replace.
            others = (node for node in each.replacements if node.op != each.node.op or not is_own)
            self._origins.update((id(node), (node, replace(origin, repairs=()))) for node in others)
            if is_own:
                self._warn_of_limits(each.node, obstacle)
                became = ", ".join(sorted({node.op for node in each.replacements if node.outputs})) or "a constant"
                record: Json = {"reason": obstacle.problem, "became": became, "count": 0, "nodes": []}
                if (record := records.setdefault(obstacle.problem, record))["count"] == 0:
                    self.rewrites.append(record)
                record["count"] += 1
                record["nodes"] = [*record["nodes"], each.name][:_MOST_NAMED]
        return bool(done)

    def _warn_of_limits(self, node: gs.Node, obstacle: Obstacle) -> None:
        if node.op == efficient_nms.OP and LOWERINGS[node.op] in obstacle.repairs[:1]:
            self.warnings.append(
                f"{obstacle.where} becomes plain operators. They take the best {CANDIDATES} candidates and chains "
                f"of up to {ROUNDS} overlapping boxes, so in a crowd they may find fewer objects than the plugin"
            )

    def _fold(self, *, weights: bool = False) -> bool:
        with self._sizes_of_the_profiles():
            changed = fold_constants(self.graph, weights=weights)
        return self._note(changed, "some nodes depend only on constants and known shapes", "folded")

    @contextlib.contextmanager
    def _sizes_of_the_profiles(self) -> Iterator[None]:
        """A dynamic size that every profile fixes at one value is as good as known, though it stays dynamic."""
        declared = [(x, x.shape) for x in [*self.graph.inputs, *self.graph.outputs]]
        is_narrowed = False
        for x in self.graph.inputs:
            points = [shape for profile in self.profiles for shape in profile["shapes"].get(x.name, {}).values()]
            if points and x.shape is not None:
                sizes = [size[0] if len(set(size)) == 1 else own for own, *size in zip(x.shape, *points, strict=True)]
                is_narrowed = is_narrowed or sizes != list(x.shape)
                x.shape = sizes
        if is_narrowed:
            types.infer(self.graph)
        yield
        if is_narrowed:
            types.forget_shapes(self.graph)
            for x, shape in declared:
                x.shape = shape
