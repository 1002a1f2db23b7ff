"""The work of the stage `layers`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...graph import files, skeleton, types
from ...plugin_ops.library import needed_creators
from ...quantize.layers import CONVOLUTIONS, is_dequantized
from ...sources.exported import MODEL
from ..precision import adapt_qdq
from . import LayersInputs, LayersResult

_DO_NO_ARITHMETIC = ("Cast", "CastLike", "Shape", "Size", "QuantizeLinear", "DequantizeLinear")
_HALVES = {"float16": "fp16", "bfloat16": "bf16"}


def run(inputs: LayersInputs, folder: Path) -> LayersResult:
    graph = files.load(inputs.model.path)
    outline = None
    if inputs.fixed_shapes:
        for tensor in graph.inputs:
            tensor.shape = list(inputs.fixed_shapes[tensor.name])
    types.infer(graph)
    creators = needed_creators(skeleton.read_skeleton(inputs.model.path))
    graph_info: Json = {**precision_info(graph), "creators": list(map(list, creators))}
    graph_info["has_int8_convolutions"] = "int8" in graph_info["types"] and any(
        node.op in CONVOLUTIONS and all(map(is_dequantized, node.inputs[:2])) for node in graph.nodes
    )
    is_retyped = inputs.is_strongly_typed is not None and adapt_qdq(
        graph, is_strongly_typed=inputs.is_strongly_typed, is_for_dla=inputs.is_for_dla
    )
    if inputs.fixed_shapes or is_retyped:
        files.save(graph, folder / MODEL)
        outline = types.describe(folder / MODEL)
    described = outline or inputs.model
    return LayersResult(outline, {"inputs": described.inputs, "outputs": described.outputs, **graph_info})


def precision_info(graph: gs.Graph) -> Json:
    """From which a weakly typed builder gets its flags and its constraints. The graph's types are inferred."""
    return {"types": _reduced_types(graph), "fp32": _in_fp32(graph)}


def _name(dtype: Any) -> str:
    return "" if dtype is None else str(dtype) if isinstance(dtype, int) else np.dtype(dtype).name


def _reduced_types(graph: gs.Graph) -> list[str]:
    present = set(map(types.type_name, graph.tensors().values()))
    found = {short for name, short in _HALVES.items() if name in present}
    for node in graph.nodes:
        if node.op == "DequantizeLinear":
            found.add("fp8" if _name(node.inputs[0].dtype).startswith("float8") else "int8")
    return sorted(found)


def _in_fp32(graph: gs.Graph) -> Json:
    """The nodes that compute on the model's data in FP32. One that reads dequantized values runs in INT8 or FP8.

    A plugin tells TensorRT its types itself, and 8.5 finds no format for one with integer outputs that is held to FP32.
    """
    data = {tensor.name for tensor in graph.inputs}
    nodes = []
    others = sorted(data)
    for node in graph.toposort().nodes:
        fed = [x for x in node.inputs if x.name in data]
        if fed and node.op not in ("Shape", "Size"):
            data.update(y.name for y in node.outputs)
        kinds = {_name(x.dtype) for x in fed}
        is_fp32 = "float32" in kinds and "float16" not in kinds and not any(map(is_dequantized, node.inputs))
        if is_fp32 and node.op not in _DO_NO_ARITHMETIC and onnx.defs.has(node.op):
            nodes.append(node)
        elif fed:
            others += [y.name for y in node.outputs]
    return {
        "nodes": [node.name for node in nodes],
        "float_nodes": [node.name for node in nodes if all(_name(y.dtype) == "float32" for y in node.outputs)],
        "tensors": [y.name for node in nodes for y in node.outputs],
        "others": others,
    }
