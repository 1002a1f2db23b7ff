"""Reads an ONNX file without reading its weights, so that time and memory follow the graph and not the file."""

import mmap
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ..board.errors import UsageError

LARGE = 4096  # bytes; shape inference needs the values of smaller constants

# Field numbers and wire types of onnx.proto
_GRAPH, _INITIALIZER, _RAW_DATA = 7, 5, 9
_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read_skeleton(path: Path) -> onnx.ModelProto:
    """The model, with each large initializer turned into an external-data reference to its place in `path`."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            model = _read_model(data, path.name)
    except (DecodeError, ValueError, IndexError) as error:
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


def _read_model(data: mmap.mmap, name: str) -> onnx.ModelProto:
    model = onnx.ModelProto()

    def read_graph(start: int, end: int) -> None:
        model.graph.MergeFromString(_without(data, start, end, _INITIALIZER, read_initializer))

    def read_initializer(start: int, end: int) -> None:
        tensor = model.graph.initializer.add()
        if end - start < LARGE:
            tensor.MergeFromString(data[start:end])
        else:
            tensor.MergeFromString(_without(data, start, end, _RAW_DATA, lambda a, b: refer(tensor, name, a, b - a)))

    model.MergeFromString(_without(data, 0, len(data), _GRAPH, read_graph))
    return model


def _without(data: mmap.mmap, position: int, end: int, field: int, visit: Callable[[int, int], None]) -> bytes:
    """A message's bytes without `field`, whose payloads go to `visit` as (start, end)."""
    kept = []
    while position < end:
        start = position
        tag, position = _varint(data, position)
        if tag & 7 == _VARINT:
            size, position = 0, _varint(data, position)[1]
        elif tag & 7 == _BYTES:
            size, position = _varint(data, position)
        elif tag & 7 in _FIXED_SIZES:
            size = _FIXED_SIZES[tag & 7]
        else:
            raise ValueError("unknown wire type")
        if position + size > end or tag < 8:
            raise ValueError("field outside its message")
        if tag == field << 3 | _BYTES:
            visit(position, position + size)
        else:
            kept.append(data[start : position + size])
        position += size
    return b"".join(kept)


def _varint(data: mmap.mmap, position: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        byte = data[position + index]
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("varint too long")
