"""Runs a model one layer at a time with any sites quantized, so that a trial runs only what follows its change."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, walk
from ..graph.constants import Array
from ..graph.session import Session
from . import layers, pairs
from .scheme import Scheme, Site

State = dict[str, Array]  # one sample's tensors that are still to be read

_KEPT_BYTES = 1 << 30  # of weights in open sessions
_SMALL_BYTES = 2 << 20  # a quantized piece seldom runs, so a larger one is not kept
_MOST_AXES = 8  # of a tensor in TensorRT
_MAKE_SEQUENCES = ("SplitToSequence", "SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SequenceErase")
_READ_SEQUENCES = ("SequenceAt", "SequenceLength", "ConcatFromSequence")


def _pieces(graph: gs.Graph) -> list[list[gs.Node]]:
    """Only tensors pass between pieces, so none ends while a sequence is still to be read."""
    starts = set(map(id, layers.all_layers(graph)))
    waiting = set[int]()
    pieces: list[list[gs.Node]] = []
    for node in graph.nodes:
        if not pieces or (id(node) in starts and not waiting):
            pieces.append([])
        pieces[-1].append(node)
        waiting.discard(id(node))
        readers = (reader for y in node.outputs for reader in y.outputs)
        waiting.update(id(each) for each in readers if node.op in _MAKE_SEQUENCES or each.op in _READ_SEQUENCES)
    return pieces


def _declared_shape(x: Array) -> tuple[int | None, ...]:
    """Open, as samples may differ. But ONNX Runtime takes a list of sizes for empty unless its length is stated."""
    x = np.asarray(x)
    return x.shape if x.dtype.kind == "i" and x.ndim == 1 and x.size <= _MOST_AXES else (None,) * x.ndim


class Simulator:
    """A piece is a layer and all that follows it up to the next. What is not quantized runs in FP32."""

    def __init__(self, graph: gs.Graph, scheme: Scheme, outputs: Sequence[str]) -> None:
        self.graph = graph
        self.scheme = scheme
        self._tensors = graph.tensors()
        constants.compute_late(graph)
        self.pieces = _pieces(graph)
        self._piece_of = {y.name: at for at, piece in enumerate(self.pieces) for node in piece for y in node.outputs}
        self._reads = [dict.fromkeys(name for node in piece for name in self._read_by(node)) for piece in self.pieces]
        self._last = {name: at for at, names in enumerate(self._reads) for name in names}
        self._last |= dict.fromkeys(outputs, len(self.pieces))
        self._sessions: dict[tuple[int, bool], tuple[object, Session]] = {}
        self._free_bytes = _KEPT_BYTES

    def start_of(self, sites: Sequence[Site]) -> int:
        return min(self._piece_of[node] for site in sites for node, _, _ in site.reads)

    def walk(self, states: list[State], sites: Sequence[Site] = (), start: int = 0) -> Iterator[int]:
        """Yields each piece's number before it runs. It replaces the members of `states`, and changes none."""
        within: dict[int, list[Site]] = {}
        for site in sites:
            for at in {self._piece_of[node] for node, _, _ in site.reads}:
                within.setdefault(at, []).append(site)
        for at in range(start, len(self.pieces)):
            yield at
            names = [name for name in self._reads[at] if self._piece_of.get(name) != at and name in states[0]]
            sessions: dict[object, Session | None] = {}
            for number, state in enumerate(states):
                given = {name: state[name] for name in names}
                if (shapes := tuple(map(_declared_shape, given.values()))) not in sessions:
                    sessions[shapes] = self._session(at, within.get(at, []), given, shapes)
                found = session.run(given) if (session := sessions[shapes]) else {}
                states[number] = {name: x for name, x in (state | found).items() if self._last.get(name, -1) > at}

    def finish(self, states: Sequence[State], sites: Sequence[Site] = (), start: int = 0) -> list[State]:
        """The outputs, from the states before the piece `start`."""
        own = list(states)
        for _ in self.walk(own, sites, start):
            pass
        return own

    def _read_by(self, node: gs.Node) -> Iterator[str]:
        inner = [each for subgraph in node.subgraphs() for each in walk.all_nodes(subgraph)]
        return (x.name for each in (node, *inner) for x in each.inputs if x.name in self._tensors)

    def _session(self, at: int, sites: list[Site], given: State, shapes: object) -> Session | None:
        wanted = [y.name for node in self.pieces[at] for y in node.outputs if self._last.get(y.name, -1) > at]
        if not wanted:
            return None
        slot = at, bool(sites)
        setting = shapes, [(site.name, *map(self.scheme.limit, site.tensors)) for site in sites]
        if slot in self._sessions and self._sessions[slot][0] == setting:
            return self._sessions[slot][1]
        piece = self._copy(at, given, wanted)
        size = sum(x._values.nbytes for x in piece.tensors().values() if isinstance(x, gs.Constant))
        if sites:
            pairs.quantize(piece, self.scheme, sites)
        session = Session(piece, fast=True)
        if slot in self._sessions or size <= (min(self._free_bytes, _SMALL_BYTES) if sites else self._free_bytes):
            self._free_bytes -= 0 if slot in self._sessions else size
            self._sessions[slot] = setting, session
        return session

    def _copy(self, at: int, given: State, wanted: list[str]) -> gs.Graph:
        copies: dict[str, gs.Tensor] = {}
        for name in (*self._reads[at], *(y.name for node in self.pieces[at] for y in node.outputs)):
            if name in given:
                copies[name] = gs.Variable(name, np.asarray(given[name]).dtype, list(_declared_shape(given[name])))
            else:
                x = self._tensors.get(name)
                copies[name] = x.copy() if isinstance(x, gs.Constant) else gs.Variable(name)

        def copied(tensors: Sequence[gs.Tensor]) -> list[gs.Tensor]:
            return [copies[x.name] if x.name else gs.Variable.empty() for x in tensors]

        return gs.Graph(
            [node.copy(copied(node.inputs), copied(node.outputs), copies) for node in self.pieces[at]],
            [copies[name] for name in given],
            [copies[name] for name in wanted],
            opset=self.graph.opset,
            import_domains=self.graph.import_domains,
            ir_version=self.graph.ir_version,
            functions=self.graph.functions,
        )
