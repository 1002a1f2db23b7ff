"""An ONNX file's inputs, outputs and operators, read without ONNX, whose import takes a third of a short build."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..board.formats.onnx_skeleton import read_fields, read_varint, skeleton_of

Message = dict[int, list[Any]]
Signature = list[dict[str, Any]]  # name, dtype and shape of each tensor; -1 is a dynamic dimension, None no shape

# Field numbers of onnx.proto, by message
_IR_VERSION, _GRAPH, _OPSET_IMPORT, _FUNCTIONS = 1, 7, 8, 25
_DOMAIN, _VERSION = 1, 2
_NODE, _INITIALIZER, _INPUT, _OUTPUT = 1, 5, 11, 12
_OP_TYPE, _ATTRIBUTE = 4, 5
_T, _G, _GRAPHS = 5, 6, 11
_TENSOR_NAME, _EXTERNAL_DATA = 8, 13
_DIMS = 1
_SPARSE_INITIALIZER = 15
_KEY, _VALUE = 1, 2
_NAME, _TYPE = 1, 2
_TENSOR_TYPE, _ELEM_TYPE, _SHAPE, _DIM, _DIM_VALUE = 1, 1, 2, 1, 1

# tf2onnx writes Erfc for Keras's GELU; the others have been withdrawn. The edit stage replaces them for every target.
NOT_IN_ONNX = frozenset(("Affine", "Crop", "Erfc", "ImageScaler", "ParametricSoftplus", "ScaledTanh"))

_DTYPES = {1: "float32", 2: "uint8", 3: "int8", 6: "int32", 7: "int64", 9: "bool", 10: "float16", 11: "float64"}


@dataclass(frozen=True)
class Outline:
    inputs: Signature
    outputs: Signature
    data: list[str]  # the files beside it that hold its weights
    operators: list[str] | None = None
    opset: int | None = None
    quantized: str | None = None  # int8 or fp8, if it has Q/DQ pairs on its activations


def outline(path: Path) -> Outline | None:
    """None for a file that is damaged or unusual. ONNX itself then reads it, and says what is wrong."""
    try:
        model = _message(skeleton_of(str(path)))
        ((graph,), (_,)) = _inner(model, _GRAPH), model[_IR_VERSION]
        weights = {tensor[_TENSOR_NAME][0].decode() for tensor in _inner(graph, _INITIALIZER)}
        inputs = [x for x in map(_describe, _inner(graph, _INPUT)) if x["name"] not in weights]
        outputs = list(map(_describe, _inner(graph, _OUTPUT)))
        (opset,) = (one[_VERSION][0] for one in _inner(model, _OPSET_IMPORT) if one[_DOMAIN] in ([], [b""]))
        operators = {node[_OP_TYPE][0].decode() for node in _inner(graph, _NODE)}
        entries = (entry for tensor in _tensors(graph) for entry in _inner(tensor, _EXTERNAL_DATA))
        has_data = any(entry[_KEY] == [b"location"] and entry[_VALUE] != [path.name.encode()] for entry in entries)
        claims_too_much = max(map(_count, _tensors(graph)), default=0) > path.stat().st_size
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if has_data or not outputs or model[_FUNCTIONS] or "QuantizeLinear" in operators:
        return None
    if claims_too_much or graph[_SPARSE_INITIALIZER]:
        return None
    return Outline(inputs, outputs, [], sorted(operators), opset)


def _count(tensor: Message) -> int:
    """Of the values that its shape claims. A writer may pack the dimensions into one field."""
    sizes = []
    for field in tensor[_DIMS]:
        if isinstance(field, int):
            sizes.append(field)
            continue
        position = 0
        while position < len(field):
            size, position = read_varint(field, position)
            sizes.append(size)
    return math.prod(sizes)


def _message(data: bytes) -> Message:
    found: Message = defaultdict(list)
    for number, value in read_fields(data):
        found[number].append(value)
    return found


def _inner(message: Message, number: int) -> list[Message]:
    return list(map(_message, message[number]))


def _tensors(graph: Message) -> Iterator[Message]:
    yield from _inner(graph, _INITIALIZER)
    for attribute in (each for node in _inner(graph, _NODE) for each in _inner(node, _ATTRIBUTE)):
        yield from _inner(attribute, _T)
        for inner in _inner(attribute, _G) + _inner(attribute, _GRAPHS):
            yield from _tensors(inner)


def _describe(value: Message) -> dict[str, Any]:
    (kind,) = _inner(_inner(value, _TYPE)[0], _TENSOR_TYPE)
    sizes = [(dim[_DIM_VALUE] or [0])[0] for shape in _inner(kind, _SHAPE) for dim in _inner(shape, _DIM)]
    shape = [size if 0 < size < 2**63 else -1 for size in sizes] if kind[_SHAPE] else None
    return {"name": value[_NAME][0].decode(), "dtype": _DTYPES[kind[_ELEM_TYPE][0]], "shape": shape}
