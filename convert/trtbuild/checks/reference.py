"""The reference of every check and score: the model as the user gave it, behind the engine's interface.

The edited graph takes a sample as far as the given model's inputs, through `camera` and the recipe's `inputs`.
The given model runs on those. Its results then take the place of the edited model's, ahead of the recipe's `outputs`
and the decoding.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import Error
from ..graph import files, types
from ..graph.constants import Array
from ..graph.lineage import Lineage
from ..graph.ops import make_inputs
from ..graph.outline import Signature
from ..graph.session import Runner, Session
from ..passes.functions import inline_functions
from ..passes.lower import NOT_IN_ONNX, lower
from .samples import Feed

DECLARE_IT = "if a pass changes the answers on purpose, give it `changes_answers: true`"


@dataclass(frozen=True)
class Splice:
    """Where the given model goes into the edited one."""

    path: Path
    inputs: Signature
    taken_from: Mapping[str, str]  # each of those: the edited graph's tensor that holds it


class SplicedModel:
    """`make_graph` gives the edited FP32 graph with all that is around it, and the tensors to replace by given name."""

    def __init__(
        self,
        splice: Splice,
        make_graph: Callable[[], tuple[gs.Graph, dict[str, gs.Variable]]],
        also: Sequence[str],
        *,
        fast: bool,
    ) -> None:
        self._splice = splice
        self._make_graph = make_graph
        front = make_graph()[0]
        tensors = front.tensors()
        front.outputs = [tensors[name] for name in dict.fromkeys(splice.taken_from.values())]
        self._front = Session(front.cleanup(), keeps=False)
        back, replaced = make_graph()
        tensors = back.tensors()
        self._names = list(dict.fromkeys([*(y.name for y in back.outputs), *also]))
        self._replaced = {name: y for name, y in replaced.items() if tensors.get(y.name) is y}
        given = {y.name for y in self._replaced.values()}
        back.outputs = [tensors[name] for name in self._names if name not in given]
        make_inputs(back, list(self._replaced.values()))
        self._back_inputs = [x.name for x in back.inputs]
        self._back = Session(back, keeps=False) if back.outputs else None
        self._given = Session(part_of(splice.path, list(self._replaced)), fast=fast)

    @functools.cached_property
    def _edited(self) -> Session:
        return Session(self._make_graph()[0], self._names)

    def run(self, feeds: Mapping[str, Array]) -> Feed:
        """Only at sizes that the given model does not take, the edited one stands in for it."""
        answer = self._run_given(self._front.run(feeds))
        if answer is None:
            return self._edited.run(feeds)
        found = dict(feeds)
        for name, tensor in self._replaced.items():
            _require_shape(name, answer[name], tensor)
            found[tensor.name] = answer[name].astype(tensor.dtype, copy=False)
        if self._back:
            found |= self._back.run({name: found[name] for name in self._back_inputs})
        return {name: found[name] for name in self._names}

    def _run_given(self, seen: Feed) -> Feed | None:
        size = max(len(x) if x.ndim else 1 for x in seen.values())
        try:
            answer = self._run_if_it_fits(seen)
        except Error:
            answer = None  # a Reshape may have a size baked in, which the passes are there to free
        if answer is not None and any(x.shape[:1] == (size,) for x in self._source_feed(seen).values()):
            return answer
        return self._run_rows(seen, size) or answer

    def _run_rows(self, seen: Feed, size: int) -> Feed | None:
        rows = []
        for index in range(size):
            row = {name: x[index : index + 1] if x.shape[:1] == (size,) else x for name, x in seen.items()}
            answer = self._run_if_it_fits(row)
            firsts = {x.shape[:1] for x in self._source_feed(row).values()}
            if answer is None or any(not y.ndim or y.shape[:1] not in firsts for y in answer.values()):
                return None
            rows.append(answer)
        return {name: np.concatenate([row[name][:1] for row in rows]) for name in rows[0]}

    def _run_if_it_fits(self, seen: Feed) -> Feed | None:
        feed = self._source_feed(seen)
        return self._given.run(feed) if fits(feed, self._splice.inputs) else None

    def _source_feed(self, seen: Feed) -> Feed:
        return as_source_feed(seen, self._splice.inputs, self._splice.taken_from)


class WholeNumbers:
    """Gives an output the recipe's integer type where that changes no value, so that class numbers count as such."""

    def __init__(self, model: Runner, dtypes: Mapping[str, str]) -> None:
        self._model = model
        self._dtypes = dtypes

    def run(self, feeds: Mapping[str, Array]) -> Feed:
        answer = dict(self._model.run(feeds))
        for name in self._dtypes.keys() & answer.keys():
            with np.errstate(invalid="ignore"):
                cast = answer[name].astype(self._dtypes[name])
            if answer[name].dtype.kind == "f" and np.array_equal(cast, answer[name]):
                answer[name] = cast
        return answer


def remove_casts(graph: gs.Graph, lineage: Lineage) -> dict[str, str]:
    """Float outputs keep their own type, whatever the recipe's `dtype`. Returns the integer types that they had."""
    types.infer(graph)
    tensors = graph.tensors()
    whole = {}
    for name, inner in lineage.converted.items():
        output = tensors[name]
        if output.dtype != tensors[inner].dtype and tensors[inner].dtype == np.float32:
            if np.dtype(output.dtype).kind != "f":
                whole[name] = np.dtype(output.dtype).name
            output.inputs[0].op = "Identity"
            output.inputs[0].attrs.clear()
            output.dtype = np.dtype(np.float32)
    return whole


def part_of(path: Path, names: list[str]) -> gs.Graph:
    """Only as much of a model as makes these tensors, since the rest may be cut away for not running."""
    graph = files.load(path)
    inline_functions(graph)
    lower(graph, NOT_IN_ONNX)
    types.infer(graph)
    tensors = graph.tensors()
    graph.outputs = [tensors[name] for name in names]
    return graph.cleanup()


def as_source_feed(seen: Feed, inputs: Signature, names: Mapping[str, str]) -> Feed:
    """The source's inputs, from the tensors that took their place in one run. A fixed batch is filled with copies."""
    feed = {}
    for tensor in inputs:
        value = seen[names[tensor["name"]]].astype(tensor["dtype"], copy=False)
        fixed = (tensor["shape"] or [-1])[0]
        feed[tensor["name"]] = np.repeat(value, fixed, axis=0) if fixed > 1 and value.shape[:1] == (1,) else value
    return feed


def fits(feed: Feed, inputs: Signature) -> bool:
    sizes = (pair for x in inputs for pair in zip(x["shape"] or (), feed[x["name"]].shape, strict=False))
    return all(declared in (-1, given) for declared, given in sizes)


def _require_shape(name: str, value: Array, tensor: gs.Variable) -> None:
    if tensor.shape is None:
        return
    sizes = zip(tensor.shape[1:], value.shape[1:], strict=False)
    if len(tensor.shape) != value.ndim or any(isinstance(a, int) and 0 < a != b for a, b in sizes):
        details = [("given", str(list(value.shape))), ("edited", str(list(tensor.shape)))]
        raise Error(f"the passes change the shape of '{name}'", details, DECLARE_IT)
