"""Constants whose values are made on demand and not kept, so that a pass holds one weight at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike, NDArray
from onnx_graphsurgeon.ir.tensor import LazyValues

from ..board.formats.onnx_skeleton import LARGE
from .walk import all_graphs, all_tensors

Array = NDArray[Any]


class _Deferred(LazyValues):  # type: ignore[misc]
    def __init__(self, shape: Sequence[int], dtype: DTypeLike, make: Callable[[], Array]) -> None:
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        super().__init__(onnx.TensorProto(dims=shape, data_type=kind, data_location=onnx.TensorProto.EXTERNAL))
        self.make = make

    def load(self) -> Array:
        return self.make().reshape(self.shape)


def deferred(name: str, shape: Sequence[int], dtype: DTypeLike, make: Callable[[], Array]) -> gs.Constant:
    return gs.Constant(name, _Deferred(shape, dtype, make))


def defer(constant: gs.Constant, dtype: DTypeLike, make: Callable[[], Array]) -> None:
    constant._values = _Deferred(constant.shape, dtype, make)


def peek(constant: gs.Constant) -> Array:
    """The values, without `constant.values` keeping them in memory."""
    values = constant._values
    return np.asarray(values.load() if isinstance(values, LazyValues) else values)


def as_constant(tensor: gs.Tensor) -> gs.Constant | None:
    """An initializer, or a Constant node's value: what TensorRT's parser takes for weights."""
    producer = tensor.inputs[0] if tensor.inputs else None
    found = producer.attrs.get("value") if producer is not None and producer.op == "Constant" else tensor
    return found if isinstance(found, gs.Constant) else None


def is_plain(dtype: Any) -> bool:
    """Whether an array's bytes are those of the ONNX tensor, which is not so for strings and 4-bit types."""
    return isinstance(dtype, np.dtype | type) and np.dtype(dtype).kind in "biuf" and np.dtype(dtype).isbuiltin == 1


def set_aside(graph: gs.Graph) -> dict[str, gs.Constant]:
    """Makes every large constant deferred and every small one inline, and returns the large ones by name."""
    large = {}
    # Graph by graph, since a copy of a branch has its own copy of each constant that it reads, under the same name.
    for name, tensor in (item for each in all_graphs(graph) for item in each.tensors().items()):
        if not isinstance(tensor, gs.Constant) or not is_plain(tensor.dtype):
            continue
        if tensor._values.nbytes >= LARGE:
            if not isinstance(tensor._values, _Deferred):
                defer(tensor, tensor.dtype, _holding(peek(tensor)))
            large[name] = tensor
        elif isinstance(tensor._values, _Deferred):
            tensor.values = peek(tensor)
        tensor.data_location = None
    return large


def _holding(values: Array) -> Callable[[], Array]:
    return lambda: values


def become(tensor: gs.Tensor, constant: gs.Constant) -> None:
    """Makes `tensor` a constant with these values, without reading them."""
    tensor.inputs.clear()
    tensor.to_constant(_Deferred(constant.shape, constant.dtype, lambda: peek(constant)))


def compute_late(graph: gs.Graph) -> None:
    """Moves each node that works on constants alone to just before its first reader.

    A topological sort puts them all first, where the casts of the weights would be in memory together.
    """
    waiting: dict[str, gs.Node] = {}
    order: list[gs.Node] = []

    def is_fixed(x: gs.Tensor) -> bool:
        return isinstance(x, gs.Constant) or not x.name or x.name in waiting

    def place(names: Iterable[str]) -> None:
        needed = []
        stack = list(names)
        while stack:
            if (node := waiting.pop(stack.pop(), None)) is not None:
                needed.append(node)
                stack += [x.name for x in node.inputs]
        order.extend(sorted(needed, key=lambda node: position[id(node)]))

    position = {id(node): index for index, node in enumerate(graph.nodes)}
    for node in graph.nodes:
        has_subgraphs = any(node.subgraphs())  # which may read any tensor
        if len(node.outputs) == 1 and not has_subgraphs and all(map(is_fixed, node.inputs)):
            waiting[node.outputs[0].name] = node
        else:
            place(waiting if has_subgraphs else [x.name for x in node.inputs])
            order.append(node)
    place(waiting)
    graph.nodes = order


@contextmanager
def as_inputs(graph: gs.Graph) -> Iterator[None]:
    """Large constants pose as inputs meanwhile, for tools that would otherwise load every one of them."""
    large = {name: (tensor, tensor._values) for name, tensor in set_aside(graph).items()}
    for tensor, values in large.values():
        graph.inputs.append(tensor.to_variable(values.dtype, list(values.shape)))
        tensor.type = "tensor_type"  # which to_variable forgets
    try:
        yield
    finally:
        tensors = all_tensors(graph)
        graph.inputs = [tensor for tensor in graph.inputs if tensor.name not in large]
        for name in large.keys() & tensors.keys():
            tensors[name].to_constant(large[name][1])
