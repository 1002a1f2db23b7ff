"""Checks a graph against the ONNX specification and infers its types and shapes, without touching its weights."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from ..plugin_ops import efficient_nms
from .files import data_files, to_skeleton
from .outline import Outline, Signature
from .skeleton import all_graphs, external_tensors, read_skeleton
from .walk import all_nodes, all_tensors

INVALID = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError)


def hollow(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy in which external initializers are inputs, which ONNX's own tools take at any model size."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    declared = {value.name for value in graph.input}
    for index in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[index]
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            if tensor.name not in declared:
                graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            del graph.initializer[index]
    return copy


def infer(graph: gs.Graph) -> None:
    """Fills in `dtype` and `shape` of every tensor for which ONNX can tell them."""
    _describe_known_plugins(graph)
    try:
        model = onnx.shape_inference.infer_shapes(_with_local_constants(hollow(to_skeleton(graph)[0])), data_prop=True)
    except INVALID as error:
        raise UsageError("the model is not valid ONNX", [("cause", str(error).strip())], "export it again") from error
    tensors = all_tensors(graph)
    inner = [
        value for each in list(all_graphs(model.graph))[1:] for value in [*each.input, *each.value_info, *each.output]
    ]
    for value in [*model.graph.value_info, *model.graph.output, *inner]:
        tensor = tensors.get(value.name)
        kind = value.type.tensor_type
        if isinstance(tensor, gs.Variable) and kind.elem_type:
            tensor.dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            if kind.HasField("shape"):
                tensor.shape = [d.dim_value if d.HasField("dim_value") else d.dim_param or "?" for d in kind.shape.dim]


def _with_local_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inside a branch, ONNX sees the types of outer constants but not their values, such as a Reshape's shape."""
    outer = {tensor.name: tensor for tensor in model.graph.initializer}
    for inner in list(all_graphs(model.graph))[1:]:
        inner.initializer.extend(outer[name] for name in {x for node in inner.node for x in node.input} & outer.keys())
    return model


def _describe_known_plugins(graph: gs.Graph) -> None:
    """ONNX then goes on from there."""
    for node in graph.nodes:
        if node.op == efficient_nms.OP:
            boxes = node.inputs[0]
            limit = {**efficient_nms.DEFAULTS, **node.attrs}["max_output_boxes"]
            kinds = efficient_nms.dtypes(np.float32 if boxes.dtype is None else boxes.dtype)
            for y, dtype, shape in zip(node.outputs, kinds, efficient_nms.shapes(limit), strict=False):
                y.dtype = y.dtype or np.dtype(dtype)
                y.shape = y.shape or [(boxes.shape or [None])[0], *shape]


def type_name(tensor: gs.Tensor) -> str:
    """As NumPy spells it, or "" if it is not known."""
    dtype = tensor.dtype
    if dtype is None or not tensor.name:
        return ""
    return str(np.dtype(onnx.helper.tensor_dtype_to_np_dtype(dtype) if isinstance(dtype, int) else dtype).name)


def is_tensor(tensor: gs.Tensor) -> bool:
    """And no sequence."""
    return getattr(tensor, "type", "tensor_type") == "tensor_type"


def fixed_shape(tensor: gs.Tensor) -> list[int] | None:
    is_fixed = tensor.shape is not None and all(isinstance(size, int) and size >= 0 for size in tensor.shape)
    return list(tensor.shape) if is_fixed else None


def describe(path: Path, *, has_its_data: bool = True) -> Outline:
    """With its external data there, this also checks that each tensor lies within its file."""
    model = read_skeleton(path)
    if has_its_data:
        return Outline(*signature(model), data_files(model, path), quantized=_quantized(model.graph))
    entries = (entry for tensor in external_tensors(model) for entry in tensor.external_data)
    names = {Path(entry.value) for entry in entries if entry.key == "location"} - {Path(path.name)}
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise UsageError(
                f"{path} keeps tensors outside its own folder, in {name}",
                fix="save the model again with its external data beside it",
            )
    return Outline(*signature(model), sorted(map(str, names)), quantized=_quantized(model.graph))


def _quantized(graph: onnx.GraphProto) -> str | None:
    kinds = {tensor.name: tensor.data_type for tensor in graph.initializer}
    kinds |= {node.output[0]: node.attribute[0].t.data_type for node in graph.node if node.op_type == "Constant"}
    pairs = [node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] not in kinds]
    found = {kinds.get(name) for node in pairs for name in node.input[2:]}
    found |= {each.i for node in pairs for each in node.attribute if each.name == "output_dtype"}
    return None if not pairs else "fp8" if onnx.TensorProto.FLOAT8E4M3FN in found else "int8"


def signature(model: onnx.ModelProto) -> tuple[Signature, Signature]:
    """The model's inputs and outputs."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [_describe(value) for value in model.graph.input if value.name not in weights]
    return inputs, [_describe(value) for value in model.graph.output]


def _describe(value: onnx.ValueInfoProto) -> dict[str, Any]:
    kind = value.type.tensor_type
    if not kind.elem_type:
        raise UsageError(
            f"the model's input or output '{value.name}' is not a typed tensor, and TensorRT takes nothing else",
            fix="export the model with plain tensors in place of sequences, maps and optionals",
        )
    shape = [d.dim_value if d.dim_value > 0 else -1 for d in kind.shape.dim] if kind.HasField("shape") else None
    return {"name": value.name, "dtype": onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).name, "shape": shape}


def forget_shapes(graph: gs.Graph) -> None:
    """After an input's shape has changed, those recorded further on are stale."""
    for node in all_nodes(graph):
        for tensor in node.outputs:
            if onnx.defs.has(node.op):
                tensor.shape = None
            elif tensor.shape and graph.inputs and graph.inputs[0].shape:  # nothing else knows a plugin's shapes
                tensor.shape = [graph.inputs[0].shape[0], *tensor.shape[1:]]
