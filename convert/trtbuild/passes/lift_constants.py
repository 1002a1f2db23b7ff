"""Turns Constant nodes, and Identity nodes of constants, into initializers, which is what other passes look for."""

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants

_TYPES = {"value_float": np.float32, "value_floats": np.float32, "value_int": np.int64, "value_ints": np.int64}


def lift_constants(graph: gs.Graph) -> None:
    outputs = {tensor.name for tensor in graph.outputs}
    for node in list(graph.nodes):
        if node.op not in ("Constant", "Identity") or node.outputs[0].name in outputs:
            continue
        kind, value = next(iter(node.attrs.items())) if node.op == "Constant" else ("value", node.inputs[0])
        if kind in _TYPES:
            value = gs.Constant("", np.array(value, _TYPES[kind]))
        if isinstance(value, gs.Constant) and constants.is_plain(value.dtype):
            constants.become(node.outputs[0], value)
    graph.cleanup()
