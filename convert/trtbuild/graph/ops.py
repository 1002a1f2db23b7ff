"""Adds nodes to a graph, naming them and hiding the differences between opsets."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike

from .walk import all_nodes, all_tensors

OPSET = 13  # the newest that TensorRT 7.2 to 8.2 read
IR_VERSION = 7
BATCH = "N"

END = 2**31 - 1  # of any axis, for a Slice

AXES_ARE_AN_INPUT_FROM = {
    **dict.fromkeys(("ReduceSum", "Squeeze", "Unsqueeze"), 13),
    **{f"Reduce{kind}": 18 for kind in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare")},
}


def new_graph(name: str) -> gs.Graph:
    return gs.Graph(name=name, opset=OPSET, ir_version=IR_VERSION, producer_name="build-engine")


class Ops:
    """`ops("Add", x, 1.0)` appends a node and returns its output. Plain numbers become float32 constants."""

    def __init__(self, graph: gs.Graph, scope: str = "") -> None:
        self.graph = graph
        self.scope = scope
        self._taken = set(all_tensors(graph)) | {node.name for node in all_nodes(graph)}
        self._taken |= {name[:-2] for name in self._taken if name.endswith(":0")}  # of nodes that were folded away
        self._counts: dict[str, int] = {}  # how far each stem has got, so that no number is tried twice

    def name(self, stem: str) -> str:
        name = first = f"{self.scope}/{stem}" if self.scope else stem
        while name in self._taken:
            count = self._counts[first] = self._counts.get(first, 1) + 1
            name = f"{first}_{count}"
        self._taken.add(name)
        return name

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> gs.Variable:
        return self.several(op, 1, *inputs, **attributes)[0]

    def several(self, op: str, count: int, *inputs: Any, **attributes: Any) -> list[gs.Variable]:
        name = self.name(op)
        outputs = [gs.Variable(f"{name}:{index}") for index in range(count)]
        tensors = [value if isinstance(value, gs.Tensor) else self.constant(value) for value in inputs]
        self.graph.nodes.append(gs.Node(op, name, attributes, tensors, outputs))
        return outputs

    def detach(self, tensor: gs.Variable, stem: str) -> gs.Variable:
        """Gives its producer a new, untyped output in its place, so that another node can write `tensor`."""
        producer = tensor.inputs[0]
        spare = gs.Variable(self.name(stem))
        producer.outputs = [spare if y is tensor else y for y in producer.outputs]
        return spare

    def constant(self, value: Any, dtype: DTypeLike = np.float32) -> gs.Constant:
        return gs.Constant(self.name("constant"), np.array(value, dtype))

    def integers(self, *values: int) -> gs.Constant:
        return self.constant(values, np.int64)

    def cast(self, x: gs.Tensor, dtype: DTypeLike) -> gs.Variable:
        result = self("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        result.dtype = np.dtype(dtype)
        return result

    def reshape(self, x: gs.Tensor, *shape: int) -> gs.Variable:
        """Reshapes each sample; the batch axis stays."""
        return self("Reshape", x, self.integers(0, *shape))

    def slice(self, x: gs.Tensor, axis: int, start: int, end: int, step: int = 1) -> gs.Variable:
        if self.graph.opset < 10 and step == 1:
            return self("Slice", x, starts=[start], ends=[end], axes=[axis])
        return self("Slice", x, *(self.integers(value) for value in (start, end, axis, step)))

    def pad_end(self, x: gs.Tensor, amounts: Sequence[int]) -> gs.Variable:
        return self("Pad", x, self.integers(*[0] * len(amounts), *amounts))

    def reduce(self, op: str, x: gs.Tensor, axes: Sequence[int], *, keep: bool = False) -> gs.Variable:
        return self.along(op, x, axes, keepdims=int(keep))

    def along(self, op: str, x: gs.Tensor, axes: Sequence[int], **attributes: Any) -> gs.Variable:
        """A reduction, Squeeze or Unsqueeze."""
        if self.graph.opset >= AXES_ARE_AN_INPUT_FROM[op]:
            return self(op, x, self.integers(*axes), **attributes)
        return self(op, x, axes=list(axes), **attributes)

    def output(self, x: gs.Tensor, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> gs.Variable:
        result = self("Identity", x)
        result.name = name
        result.dtype = np.dtype(dtype)
        result.shape = list(shape)
        self.graph.outputs.append(result)
        return result


def matching_nodes(graph: gs.Graph, pattern: str) -> list[gs.Node]:
    return [node for node in graph.nodes if fnmatchcase(node.name, pattern) or fnmatchcase(node.op, pattern)]


def redirect(old: gs.Tensor, new: gs.Tensor) -> None:
    """Whatever reads `old` reads `new` in its place."""
    for reader in list(old.outputs):
        reader.inputs = [new if x is old else x for x in reader.inputs]


def make_inputs(graph: gs.Graph, tensors: Sequence[gs.Variable]) -> None:
    """The graph takes these tensors in place of computing them, and loses all that it then does not need."""
    for tensor in tensors:
        for producer in list(tensor.inputs):
            producer.outputs = [gs.Variable(f"{y.name}/cut") if y is tensor else y for y in producer.outputs]
            graph.inputs.append(tensor)
    graph.cleanup(remove_unused_graph_inputs=True)
