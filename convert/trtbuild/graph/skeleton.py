"""Reads an ONNX file without reading its weights, so that time and memory follow the graph and not the file."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ..board.base.errors import UsageError
from ..board.formats.onnx_skeleton import skeleton_of


def read_skeleton(path: Path) -> onnx.ModelProto:
    """The model, with each large initializer turned into an external-data reference to its place in `path`."""
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(skeleton_of(str(path)))
    except (DecodeError, ValueError) as error:
        raise _not_onnx(path) from error
    if not (model.ir_version and model.opset_import and model.graph.output):
        raise _not_onnx(path)
    return model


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
