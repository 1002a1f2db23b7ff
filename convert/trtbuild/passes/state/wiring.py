"""Rewrites a graph so that each state is plain feedback."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.text import did_you_mean
from ...graph import types
from ...graph.ops import Ops
from ...recipe.mistake import Mistake
from ...recipe.state import State
from ..values import fitted
from .shapes import Settled, Shapes, axis_of, require_same_order, settle, shape_of


@dataclass(frozen=True)
class Wiring:
    pairs: dict[str, str] = field(default_factory=dict)  # each input that holds state, and the output that feeds it
    moved: dict[str, str] = field(default_factory=dict)  # an input that is now computed: the new name of that tensor


def require_names(graph: gs.Graph, states: Mapping[str, State]) -> None:
    inputs = [x.name for x in graph.inputs]
    tensors = [name for name, tensor in graph.tensors().items() if isinstance(tensor, gs.Variable)]
    outputs = ", ".join(y.name for y in graph.outputs)
    for name, state in states.items():
        if name not in inputs:
            hint = "; write `INPUT: OUTPUT`" if state.source in inputs else did_you_mean(name, inputs)
            raise Mistake(("state", name), f"there is no such input{hint} (the model's inputs: {', '.join(inputs)})")
        if state.source not in tensors:
            hint = did_you_mean(state.source, tensors)
            raise Mistake(
                ("state", name), f"there is no tensor '{state.source}'{hint} (the model's outputs: {outputs})"
            )
    if all(name in states and not states[name].into for name in inputs):
        raise Mistake(("state",), "every input would be state, so a frame would have nothing; see `into`")


def wire(
    graph: gs.Graph,
    states: Mapping[str, State],
    points: Sequence[Shapes],
    stated: Shapes,
    asked: Collection[str],
) -> Wiring:
    """`points` and `stated` are as for `settle`. `asked` has the outputs that the recipe lists, if it lists any."""
    settled = settle(graph, states, points, stated)
    _fix_sizes(graph, [{**point, **settled.inputs} for point in points])
    results = _results(graph, states, asked)
    wirer = _Wirer(graph, settled)
    sources = graph.tensors()
    unused = {y.name for y in graph.outputs} - set(results)
    graph.outputs = [sources[name] for name in results]
    for name, state in states.items():
        wirer.add(name, state, sources[state.source], may_be_output=state.source in unused)
        unused.discard(state.source)
    graph.inputs = sorted(graph.inputs, key=lambda x: x.name in wirer.wiring.pairs)
    for node in graph.nodes:  # so that one whose rounding makes the state drift can be kept in FP32
        node.name = node.name or wirer.ops.name(node.op)
    types.infer(graph.cleanup().toposort())
    return wirer.wiring


def _results(graph: gs.Graph, states: Mapping[str, State], asked: Collection[str]) -> list[str]:
    """An output that is fed back as it is stays on the GPU, unless it is asked for or the model has no other."""
    outputs = [y.name for y in graph.outputs]
    if asked:
        return [name for name in outputs if name in asked]
    fed_back = {state.source for state in states.values() if not (state.take or state.into or state.queue)}
    return [name for name in outputs if name not in fed_back] or outputs


def _fix_sizes(graph: gs.Graph, points: Sequence[Shapes]) -> None:
    """Those that are the same at every point."""
    before = [x.shape for x in graph.inputs]
    for x in graph.inputs:
        sizes = zip(*(point[x.name] for point in points), strict=True)
        x.shape = [each[0] if len(set(each)) == 1 else f"{x.name}_{axis}" for axis, each in enumerate(sizes)]
    if before != [x.shape for x in graph.inputs]:
        ranks = [y.shape and len(y.shape) for y in graph.outputs]
        types.forget_shapes(graph)
        types.infer(graph)
        for y, rank in zip(graph.outputs, ranks, strict=True):
            if y.shape is None and rank:
                y.shape = [f"{y.name}_{axis}" for axis in range(rank)]


class _Wirer:
    def __init__(self, graph: gs.Graph, settled: Settled) -> None:
        self.ops = Ops(graph, "state")
        self.wiring = Wiring()
        self._graph = graph
        self._settled = settled
        self._has_started: gs.Variable | None = None

    def add(self, name: str, state: State, source: gs.Variable, *, may_be_output: bool) -> None:
        tensor = next(x for x in self._graph.inputs if x.name == name)
        shape = shape_of(state.into, self._settled.inputs[name], name)
        first = fitted(state.first, shape, tensor.dtype, ("state", name, "first"))
        stored = current = tensor
        if state.into or first.any():
            self._graph.inputs = [x for x in self._graph.inputs if x is not tensor]
            tensor.name = self.wiring.moved[name] = self.ops.name(name)
            stored = current = self._new_input(self._free(f"{name}_state") if state.into else name, tensor, shape)
            if first.any():
                start = self.ops.constant(first if np.ndim(state.first) else first.flat[0], tensor.dtype)
                current = self.ops("Where", self._started(), stored, start)
                current.dtype = tensor.dtype
            self._join(name, state, current, tensor)
        following = self._following(name, state, source, current, shape)
        if following is source and may_be_output:
            source.shape = shape
            self._graph.outputs.append(source)
            self.wiring.pairs[stored.name] = source.name
        else:
            self._feed_back(following, stored)

    def _free(self, name: str) -> str:
        return Ops(self._graph).name(name)

    def _new_input(self, name: str, like: gs.Variable, shape: list[int]) -> gs.Variable:
        self._graph.inputs.append(gs.Variable(name, like.dtype, shape))
        return self._graph.inputs[-1]

    def _feed_back(self, value: gs.Variable, stored: gs.Variable) -> None:
        output = self.ops.output(value, self._free(f"{stored.name}_next"), stored.dtype, stored.shape)
        self.wiring.pairs[stored.name] = output.name

    def _started(self) -> gs.Variable:
        """A state of its own, so that a runtime starts every sequence from zeros, whatever the first values are."""
        if self._has_started is None:
            flag = gs.Variable(self._free("state_started"), np.dtype(np.float32), [1])
            self._graph.inputs.append(flag)
            self._feed_back(self.ops.cast(self.ops("Greater", flag, [-1.0]), np.float32), flag)
            self._has_started = self.ops("Greater", flag, [0.5])
        return self._has_started

    def _join(self, name: str, state: State, current: gs.Variable, tensor: gs.Variable) -> None:
        """Computes what was the model's input, from the state and from the rest of that input."""
        if state.into is None:
            self.ops("Identity", current).inputs[0].outputs = [tensor]
            return
        shape = list(self._settled.inputs[name])
        axis = axis_of(state.into.axis, shape, name)
        start = state.into.start
        shape[axis] -= state.into.stop - start
        if not shape[axis]:
            raise Mistake(("state", name, "into"), "that is the whole input; leave `into` out")
        rest = self._new_input(name, tensor, shape)
        self._graph.inputs.insert(0, self._graph.inputs.pop())
        if start in (0, shape[axis]):
            parts = [rest, current] if start else [current, rest]
        else:
            parts = [self.ops.slice(rest, axis, 0, start), current, self.ops.slice(rest, axis, start, shape[axis])]
        self.ops("Concat", *parts, axis=axis).inputs[0].outputs = [tensor]

    def _following(
        self, name: str, state: State, source: gs.Variable, current: gs.Variable, shape: list[int]
    ) -> gs.Variable:
        """The state for the next frame."""
        ops = self.ops
        whole = self._settled.sources[state.source]
        given = shape_of(state.take, whole, name)
        value = source
        if state.take:
            value = ops.slice(value, axis_of(state.take.axis, whole, name), state.take.start, state.take.stop)
        if self._settled.dtypes[state.source] != current.dtype:
            value = ops.cast(value, current.dtype)
        wanted = list(shape)
        axis = axis_of(state.queue.axis, shape, name) if state.queue else 0
        if state.queue:
            wanted[axis] = min(max(math.prod(given) * shape[axis] // math.prod(shape), 1), shape[axis])
        require_same_order(given, wanted, name)
        if given != wanted:
            value = ops("Reshape", value, ops.integers(*wanted))
        if not state.queue or wanted == shape:
            return value
        if state.queue.newest == "last":
            return ops("Concat", ops.slice(current, axis, wanted[axis], shape[axis]), value, axis=axis)
        return ops("Concat", value, ops.slice(current, axis, 0, shape[axis] - wanted[axis]), axis=axis)
