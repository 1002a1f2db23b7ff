"""Runs batches without repeating the work on samples that were seen before.

By ONNX's own definitions, a convolution and the operators around it treat each row of a batch alone. So the trunk that
is made of those alone runs once for each different row. All that follows may mix rows, and runs on the whole batch.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import Error
from . import constants, types
from .constants import Array
from .ops import make_inputs
from .session import Runner, Session

_ACTIVATIONS = {"Clip", "Elu", "Erf", "Exp", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Relu", "Sigmoid"}
_WINDOWS = {"AveragePool", "Conv", "ConvTranspose", "GlobalAveragePool", "MaxPool"}
_OF_FIRST_INPUT = _ACTIVATIONS | _WINDOWS | {"BatchNormalization", "Cast", "Identity", "Softplus", "Tanh"}
_BROADCASTING = {"Add", "Div", "Max", "Min", "Mul", "PRelu", "Sub"}
_RANK = 4  # of the trunk's tensors, which each of its operators keeps


def batch_session(make_graph: Callable[[], gs.Graph], also: Sequence[str] = ()) -> Runner:
    """Gives what `Session(make_graph(), also)` gives."""
    graph = make_graph()
    ends = _trunk_ends(graph, also)
    return _SplitSession(make_graph, also, graph, ends) if ends else Session(graph, also)


class _SplitSession:
    def __init__(
        self, make_graph: Callable[[], gs.Graph], also: Sequence[str], graph: gs.Graph, ends: list[str]
    ) -> None:
        self._make_graph = make_graph
        self._names = list(dict.fromkeys([*(y.name for y in graph.outputs), *also]))
        tensors = graph.tensors()
        graph.outputs = [tensors[name] for name in ends]
        self._trunk_inputs = [x.name for x in graph.cleanup(remove_unused_graph_inputs=True).inputs]
        self._trunk = Session(graph)
        rest = make_graph()
        types.infer(rest)
        tensors = rest.tensors()
        rest.outputs = [tensors[name] for name in self._names if name not in ends]
        make_inputs(rest, [tensors[name] for name in ends])
        self._rest_inputs = [x.name for x in rest.inputs]
        self._rest = Session(rest, keeps=False) if rest.outputs else None

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        try:
            found = {**feeds, **self._run_trunk(feeds)}
            if self._rest:
                found |= self._rest.run({name: found[name] for name in self._rest_inputs})
        except Error:
            return Session(self._make_graph(), self._names).run(feeds)  # whose error speaks of the model's own inputs
        return {name: found[name] for name in self._names}

    def _run_trunk(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        given = {name: feeds[name] for name in self._trunk_inputs}
        size, *other_sizes = {len(x) for x in given.values()}
        if size <= 1 or other_sizes:
            return self._trunk.run(given)
        known: dict[tuple[bytes, ...], dict[str, Array]] = {}
        answers = []
        for index in range(size):
            row = {name: x[index : index + 1] for name, x in given.items()}
            key = tuple(x.tobytes() for x in row.values())
            if key not in known:
                known[key] = self._trunk.run(row)
            answers.append(known[key])
        return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}


def _trunk_ends(graph: gs.Graph, also: Sequence[str]) -> list[str]:
    """The trunk's tensors that are read outside it. There are none if it has no convolution to save."""
    if any(graph.subgraphs()):  # which may read any tensor
        return []
    rows = {x.name for x in graph.inputs if len(x.shape or ()) == _RANK and not _is_fixed(x.shape[0])}
    read = {*also, *(y.name for y in graph.outputs)}
    trunk = []
    for node in graph.nodes:
        if _keeps_rows(node, rows):
            rows.add(node.outputs[0].name)
            trunk.append(node)
        else:
            read.update(x.name for x in node.inputs)
    if not any(node.op == "Conv" for node in trunk):
        return []
    types.infer(graph)
    ends = [node.outputs[0] for node in trunk if node.outputs[0].name in read]
    return [y.name for y in ends] if all(y.dtype is not None for y in ends) else []


def _is_fixed(size: int | str | None) -> bool:
    return isinstance(size, int) and size > 0


def _keeps_rows(node: gs.Node, rows: set[str]) -> bool:
    others = [x for x in node.inputs if x.name and x.name not in rows]
    has_rows = [x.name in rows for x in node.inputs]
    if node.domain or len(node.outputs) != 1 or not any(has_rows) or node.attrs.get("training_mode"):
        return False
    if not all(isinstance(x, gs.Constant) for x in others):
        return False
    if node.op in _BROADCASTING:
        is_old_style = "broadcast" in node.attrs
        return not is_old_style and all(len(x.shape) < _RANK or tuple(x.shape[:-3]) == (1,) for x in others)
    if node.op == "Concat":
        return not others and bool(node.attrs["axis"] % _RANK)
    if any(has_rows[1:]):
        return False
    return _resizes_within_rows(node) if node.op == "Resize" else node.op in _OF_FIRST_INPUT


def _resizes_within_rows(node: gs.Node) -> bool:
    crops = node.attrs.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    if len(node.inputs) != 3 or not node.inputs[2].name or "axes" in node.attrs or crops:
        return False
    return bool(constants.peek(node.inputs[2]).tolist()[:1] == [1])
