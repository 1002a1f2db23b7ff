"""Loads a GraphSurgeon graph from a file and saves it, streaming the weights."""

import functools
import math
import operator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike

from ..board.base.errors import UsageError
from ..board.formats.onnx_skeleton import graph_opening, initializer_opening
from . import constants
from .constants import Array
from .skeleton import all_graphs, external_tensors, read_skeleton, refer
from .walk import all_tensors, make_names_unique

gs.logger.G_LOGGER.severity = gs.logger.G_LOGGER.CRITICAL + 1  # it logs to stdout, where our results go

_ALIGNMENT = 64
_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER
_ONE_FILE_LIMIT = 2_000_000_000  # protobuf stops at 2 GiB


class _Span(NamedTuple):
    file: Path
    offset: int
    length: int


def _span(tensor: onnx.TensorProto, model: Path) -> _Span:
    fields = {entry.key: entry.value for entry in tensor.external_data}
    location = Path(fields.get("location", ""))
    if location.is_absolute() or ".." in location.parts:
        raise UsageError(
            f"{model} keeps the tensor '{tensor.name}' outside its own folder, in {location}",
            fix="save the model again with its external data beside it",
        )
    file = model.parent / location
    fix = f"copy {location} whole, to the same folder as the model"
    if not file.is_file():
        raise UsageError(f"{model} keeps its weights in {file}, which is missing", fix=fix)
    size = file.stat().st_size
    offset = int(fields.get("offset", 0))
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    needed = math.prod(tensor.dims) * dtype.itemsize if constants.is_plain(dtype) else None
    length = int(fields.get("length", size - offset if needed is None else needed))
    if offset < 0 or offset + length > size or needed not in (None, length):
        raise UsageError(
            f"{file} is cut short or damaged",
            [("tensor", f"'{tensor.name}' needs {needed or length:,} bytes at {offset:,}"), ("size", f"{size:,}")],
            fix,
        )
    return _Span(file, offset, length)


def _read(span: _Span, dtype: DTypeLike = np.uint8) -> Array:
    return np.fromfile(span.file, np.uint8, span.length, offset=span.offset).view(dtype)


def data_files(model: onnx.ModelProto, path: Path) -> list[str]:
    """The files that hold the weights of the model read from `path`, relative to its folder, itself aside."""
    files = {_span(tensor, path).file for tensor in external_tensors(model)} - {path}
    return sorted(str(file.relative_to(path.parent)) for file in files)


def load(path: Path) -> gs.Graph:
    model = read_skeleton(path)
    top = {tensor.name for tensor in model.graph.initializer}
    spans = {}
    for tensor in external_tensors(model):
        span = _span(tensor, path)
        if tensor.name in top and constants.is_plain(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)):
            spans[tensor.name] = span
        else:
            tensor.raw_data = _read(span).tobytes()
            _make_internal(tensor)
    try:
        graph = gs.import_onnx(model)
    except (gs.OnnxGraphSurgeonException, KeyError, ValueError) as error:
        raise UsageError(f"{path} is not valid ONNX", [("cause", str(error))], "export it again") from error
    graph.metadata = {entry.key: entry.value for entry in model.metadata_props}  # which GraphSurgeon would lose
    make_names_unique(graph)
    for name, tensor in all_tensors(graph).items():
        if name in spans and isinstance(tensor, gs.Constant):
            constants.defer(tensor, tensor.dtype, functools.partial(_read, spans[name], tensor.dtype))
    return graph


def _make_internal(tensor: onnx.TensorProto) -> None:
    tensor.ClearField("data_location")
    del tensor.external_data[:]


def to_skeleton(graph: gs.Graph) -> tuple[onnx.ModelProto, dict[str, gs.Constant]]:
    """The model without its large constants' values, and those constants."""
    large = constants.set_aside(graph)
    model = gs.export_onnx(graph, do_type_check=False)
    onnx.helper.set_model_props(model, vars(graph).get("metadata", {}))
    _hoist_initializers(model.graph)
    return model, large


def _hoist_initializers(graph: onnx.GraphProto) -> None:
    """GraphSurgeon copies a constant into every branch that reads it. One copy, at the top, serves them all."""
    hoisted = {tensor.name for tensor in graph.initializer}
    for inner in list(all_graphs(graph))[1:]:
        results = {value.name for value in inner.output}
        own = {name for node in inner.node for name in node.output}
        for index in reversed(range(len(inner.value_info))):
            if inner.value_info[index].name not in own:  # a copy of an outer tensor's shape would go stale
                del inner.value_info[index]
        for index in reversed(range(len(inner.initializer))):
            if (name := inner.initializer[index].name) not in hoisted:
                graph.initializer.append(inner.initializer[index])
                hoisted.add(name)
            del inner.initializer[index]
            if name in results:  # a branch has to make its own results
                inner.node.append(onnx.helper.make_node("Identity", [name], [f"{name}/result"]))
                for value in inner.output:
                    value.name = f"{name}/result" if value.name == name else value.name


def save(graph: gs.Graph, path: Path, *, one_file: bool = False, data_name: str | None = None) -> None:
    """Writes the model to `path` and its weights to `path`.data, unless `one_file` is asked for and they fit."""
    model, large = to_skeleton(graph)
    if one_file and sum(map(_size, large.values())) < _ONE_FILE_LIMIT:
        _save_as_one(model, large, path)
        return
    if tensors := [tensor for tensor in model.graph.initializer if tensor.name in large]:
        data = path.with_name(data_name or path.name + ".data")
        with data.open("wb") as file:
            for tensor in tensors:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                refer(tensor, data.name, file.tell(), _size(large[tensor.name]))
                _write(file, large[tensor.name])
    path.write_bytes(model.SerializeToString())


def _save_as_one(model: onnx.ModelProto, large: dict[str, gs.Constant], path: Path) -> None:
    """Serializing the whole model would hold its weights three times over, so they are appended to its graph."""
    openings = {}
    for index in reversed(range(len(model.graph.initializer))):
        if (tensor := model.graph.initializer[index]).name in large:
            _make_internal(tensor)
            openings[tensor.name] = initializer_opening(tensor.SerializeToString(), _size(large[tensor.name]))
            del model.graph.initializer[index]
    graph = model.graph.SerializeToString()
    before, after = (
        onnx.ModelProto(**{field.name: value for field, value in model.ListFields() if side(field.number, _GRAPH)})
        for side in (operator.lt, operator.gt)
    )
    size = len(graph) + sum(len(opening) + _size(large[name]) for name, opening in openings.items())
    with path.open("wb") as file:
        file.write(before.SerializeToString() + graph_opening(size) + graph)
        for name in reversed(openings):
            file.write(openings[name])
            _write(file, large[name])
        file.write(after.SerializeToString())


def _size(constant: gs.Constant) -> int:
    return int(math.prod(constant.shape) * np.dtype(constant.dtype).itemsize)


def _write(file: BinaryIO, constant: gs.Constant) -> None:
    values = np.ascontiguousarray(constants.peek(constant))
    assert values.nbytes == _size(constant), constant.name
    file.write(values.data)
