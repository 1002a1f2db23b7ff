"""Inputs and outputs in FP16. Programs depend on those types, so tuning times the change and only advises it."""

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import types


def halve_interface(graph: gs.Graph) -> list[str]:
    """For those FP32 inputs and outputs that the engine only converts. Returns their names."""
    inputs = [x for x in graph.inputs if types.type_name(x) == "float32" and _is_only_halved(x)]
    outputs = [y for y in graph.outputs if types.type_name(y) == "float32" and _is_only_widened(y)]
    for cast in [*(node for x in inputs for node in x.outputs), *(y.inputs[0] for y in outputs)]:
        cast.op = "Identity"
        cast.attrs = {}
    for tensor in [*inputs, *outputs]:
        tensor.dtype = np.dtype(np.float16)
    return [tensor.name for tensor in [*inputs, *outputs]]


def _is_only_halved(x: gs.Tensor) -> bool:
    return all(node.op == "Cast" and types.type_name(node.outputs[0]) == "float16" for node in x.outputs)


def _is_only_widened(y: gs.Tensor) -> bool:
    is_cast = bool(y.inputs) and y.inputs[0].op == "Cast" and not y.outputs
    return is_cast and types.type_name(y.inputs[0].inputs[0]) == "float16"
