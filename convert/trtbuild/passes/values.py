"""Turns an input into a constant, for the recipe's `inputs.NAME.value`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.constants import Array
from ..graph.ops import Ops
from ..recipe.document import Location
from ..recipe.graph import Input
from ..recipe.mistake import Mistake


def set_values(graph: gs.Graph, inputs: Mapping[str, Input]) -> bool:
    """Returns whether any is set. A tensor keeps its name, so that the original can be given the same value."""
    values = {name: wanted.value for name, wanted in inputs.items() if wanted.value is not None}
    if not values:
        return False
    ops = Ops(graph, "value")
    for tensor in (x for x in graph.inputs if x.name in values):
        given = values[tensor.name]
        shape = types.fixed_shape(tensor)
        if shape is None:
            shape = [1] * (len(tensor.shape or ()) - np.ndim(given)) + list(np.shape(given))
        value = fitted(given, shape, tensor.dtype, ("inputs", tensor.name, "value"))
        ops("Identity", ops.constant(value, value.dtype)).inputs[0].outputs = [tensor]
        tensor.shape = shape
    graph.inputs = [x for x in graph.inputs if x.name not in values]
    if not graph.inputs:
        raise Mistake(("inputs",), "every input has a `value`, so the engine would take nothing; remove one")
    graph.toposort()
    return True


def fitted(given: Any, shape: list[int], dtype: Any, where: Location) -> Array:
    """In a tensor's type, and broadcast to its shape."""
    exact = np.asarray(given)
    with np.errstate(all="ignore"):
        value = exact.astype(dtype)
    if not (np.isfinite(value).all() if value.dtype.kind == "f" else np.array_equal(value, exact)):
        raise Mistake(where, f"does not fit the tensor's type, {np.dtype(dtype).name}")
    try:
        return np.broadcast_to(value, shape)
    except ValueError:
        raise Mistake(where, f"has the shape {list(exact.shape)}, and the tensor has {shape}") from None
