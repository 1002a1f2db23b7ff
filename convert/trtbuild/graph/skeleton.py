"""Reads an ONNX file without reading its weights, so that time and memory follow the graph and not the file."""

import math
from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ..board.base.errors import UsageError
from ..board.base.limits import excess
from ..board.formats.onnx_skeleton import skeleton_of

# The types from FLOAT to UINT64. Later ones may be complex, or packed.
_WHOLE_BYTES = set(range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)) - {onnx.TensorProto.STRING}
_MOST_IN_A_BYTE = 4


def read_skeleton(path: Path) -> onnx.ModelProto:
    """The model, with each large initializer turned into an external-data reference to its place in `path`."""
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(skeleton_of(str(path)))
    except (DecodeError, ValueError) as error:
        raise _not_onnx(path) from error
    if not (model.ir_version and model.opset_import and model.graph.output):
        raise _not_onnx(path)
    _require_true_sizes(model, path)
    return model


def _require_true_sizes(model: onnx.ModelProto, path: Path) -> None:
    """Libraries allocate what a tensor's shape claims before they look at its values."""
    tops = [model.graph, *(onnx.GraphProto(node=function.node) for function in model.functions)]
    for graph in (inner for top in tops for inner in all_graphs(top)):
        attributes = [(node.output[0], each) for node in graph.node if node.output for each in node.attribute]
        dense = [(tensor.name, tensor) for tensor in graph.initializer]
        dense += [(name, each.t) for name, each in attributes if each.HasField("t")]
        for name, tensor in dense:
            if not _holds_its_values(tensor, path):
                shape = f"'{name}' claims the shape {list(tensor.dims)}, and does not hold as many values"
                raise UsageError(f"{path} is damaged", [("tensor", shape)], "copy or export it again")
        sparse = [(tensor.values.name, tensor) for tensor in graph.sparse_initializer]
        sparse += [(name, each.sparse_tensor) for name, each in attributes if each.HasField("sparse_tensor")]
        for name, packed in sparse:
            if problem := excess(f"the sparse tensor '{name}' of {list(packed.dims)}", 4 * math.prod(packed.dims)):
                raise UsageError(f"{path}: {problem}", fix="check its shape, or use a machine with more memory")


def _holds_its_values(tensor: onnx.TensorProto, path: Path) -> bool:
    """Those in another file are measured against that file, once it is there."""
    count = math.prod(tensor.dims)
    if min(tensor.dims, default=0) < 0:
        return False
    stored = len(tensor.raw_data)
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        fields = {entry.key: entry.value for entry in tensor.external_data}
        if fields.get("location") != path.name or not fields.get("length", "").isdecimal():
            return True
        stored = int(fields["length"])
    lists = (tensor.float_data, tensor.int32_data, tensor.int64_data, tensor.double_data, tensor.uint64_data)
    listed = len(tensor.string_data) + sum(map(len, lists))
    if tensor.data_type not in _WHOLE_BYTES:
        return count <= _MOST_IN_A_BYTE * (stored + listed)
    return count <= listed or count * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize <= stored


def refer(tensor: onnx.TensorProto, location: str, offset: int, length: int) -> None:
    tensor.data_location = onnx.TensorProto.EXTERNAL
    del tensor.external_data[:]
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from all_graphs(inner)


def external_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    for graph in all_graphs(model.graph):
        attributes = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
        yield from (t for t in [*graph.initializer, *attributes] if t.data_location == onnx.TensorProto.EXTERNAL)


def _not_onnx(path: Path) -> UsageError:
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"version https://git-lfs"):
        return UsageError(f"{path} is a Git LFS pointer, not the model", fix="run `git lfs pull`")
    return UsageError(
        f"{path} is not an ONNX model, or is cut short ({path.stat().st_size:,} bytes)",
        fix="copy or export it again, and check `source.kind`",
    )
