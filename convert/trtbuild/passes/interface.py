"""Cuts, renames, retypes and transposes a graph's inputs and outputs."""

from collections.abc import Mapping

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.text import did_you_mean
from ..graph import types
from ..graph.ops import Ops
from ..recipe.graph import Input, Output
from ..recipe.mistake import Mistake

_TO_NCHW = [0, 3, 1, 2]
_TO_NHWC = [0, 2, 3, 1]


def cut(graph: gs.Graph, inputs: Mapping[str, Input], outputs: Mapping[str, Output]) -> None:
    """Makes the named tensors inputs, and the only outputs, and drops what is then not needed."""
    types.infer(graph)
    tensors = {name: tensor for name, tensor in graph.tensors().items() if isinstance(tensor, gs.Variable)}
    for section, names, own in (("inputs", inputs, graph.inputs), ("outputs", outputs, graph.outputs)):
        for name in names:
            if name not in tensors:
                listed = ", ".join(tensor.name for tensor in own)
                raise Mistake(
                    (section, name),
                    f"there is no such tensor{did_you_mean(name, tensors)} (the model's {section}: {listed})",
                )
            if tensors[name].dtype is None:
                raise Mistake((section, name), "its type cannot be inferred; cut at another tensor")
    for name, wanted in inputs.items():
        tensor = tensors[name]
        if tensor.inputs:
            producer = tensor.inputs[0]
            producer.outputs = [gs.Variable(f"{name}/cut") if y is tensor else y for y in producer.outputs]
            graph.inputs.append(tensor)
        if wanted.shape is not None:
            tensor.shape = _fixed_shape(tensor, wanted)
    graph.outputs = [tensors[name] for name in outputs] or graph.outputs
    graph.cleanup(remove_unused_graph_inputs=True)
    for name in inputs.keys() - {tensor.name for tensor in graph.inputs}:
        raise Mistake(("inputs", name), "no output depends on it; remove it")
    if any(wanted.shape is not None for wanted in inputs.values()):
        types.forget_shapes(graph)
        types.infer(graph)


def _fixed_shape(tensor: gs.Variable, wanted: Input) -> list[int | str]:
    given = wanted.shape or []
    known = tensor.shape if tensor.shape is not None else ["?"] * len(given)
    if len(known) != len(given) or any(
        isinstance(a, int) and a > 0 and a != b for a, b in zip(known, given, strict=True)
    ):
        message = f"does not fit the tensor's {known}; only dynamic sizes can be set, and `free_batch` frees the batch"
        raise Mistake(("inputs", tensor.name, "shape"), message)
    return [own if size == "?" else size for own, size in zip(known, given, strict=True)]


def adapt(graph: gs.Graph, inputs: Mapping[str, Input], outputs: Mapping[str, Output]) -> dict[str, str]:
    """Returns the new name of each tensor whose name changed. That tensor still has the model's layout."""
    ops = Ops(graph, "interface")
    sides = (("inputs", inputs, graph.inputs), ("outputs", outputs, graph.outputs))
    changes = [
        (section, ends, index, wanted[tensor.name], tensor.name)
        for section, wanted, ends in sides
        for index, tensor in enumerate(ends)
        if tensor.name in wanted
    ]
    inner = {}
    for section, ends, index, wanted, name in changes:
        tensor = inner[name] = ends[index]
        if wanted.layout and (tensor.shape is None or len(tensor.shape) != 4):
            raise Mistake((section, name, "layout"), f"needs an NHWC tensor, and this has the shape {tensor.shape}")
        dtype = np.dtype(wanted.dtype or tensor.dtype)
        if wanted.layout or dtype != tensor.dtype:
            tensor.name = ops.name(name)
            shape = [tensor.shape[axis] for axis in _TO_NCHW] if wanted.layout else tensor.shape
            ends[index] = gs.Variable(name, dtype, shape)
            if section == "inputs":
                _connect(ops, ends[index], tensor, _TO_NHWC if wanted.layout else None)
                inner[name] = _bypass_uint8(tensor)
            else:
                _connect(ops, tensor, ends[index], _TO_NCHW if wanted.layout else None)
        ends[index].name = wanted.name or name
    _keep_names_unique(ops)
    graph.cleanup().toposort()
    return {name: tensor.name for name, tensor in inner.items()}


def _connect(ops: Ops, source: gs.Variable, target: gs.Variable, permutation: list[int] | None) -> None:
    x = source
    if permutation and source.dtype == np.uint8:  # all that TensorRT does with uint8 is to cast it
        x = ops.cast(x, np.float32)
    if permutation:
        dtype = x.dtype
        x = ops("Transpose", x, perm=permutation)
        x.dtype = dtype
    x = x if x.dtype == target.dtype else ops.cast(x, target.dtype)
    x.inputs[0].outputs = [target]


def _bypass_uint8(tensor: gs.Variable) -> gs.Variable:
    """A uint8 input that is only cast need not exist, which is the point of retyping it. Returns what is read."""
    if tensor.dtype != np.uint8 or tensor.inputs[0].op != "Cast" or any(node.op != "Cast" for node in tensor.outputs):
        return tensor
    wider = tensor.inputs[0].inputs[0]
    for node in list(tensor.outputs):
        node.inputs = [wider]
    return wider


def _keep_names_unique(ops: Ops) -> None:
    graph = ops.graph
    ends: dict[str, gs.Variable] = {}
    for tensor in [*graph.inputs, *graph.outputs]:
        if ends.setdefault(tensor.name, tensor) is not tensor:
            section = "inputs" if any(tensor is x for x in graph.inputs) else "outputs"
            raise Mistake((section,), f"two tensors would be named '{tensor.name}'; rename one")
    for node in graph.nodes:
        for tensor in [*node.inputs, *node.outputs]:
            if ends.get(tensor.name, tensor) is not tensor:
                tensor.name = ops.name(tensor.name)
