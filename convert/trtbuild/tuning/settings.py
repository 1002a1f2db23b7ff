"""The builder's own settings that are worth timing."""

from collections.abc import Callable

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..graph import constants
from ..quantize import layers
from .choices import Choices

_MANY_STREAMS = 7


def builder_settings(graph: gs.Graph, own: Json, has: Callable[[str], bool], times_kernels: bool) -> list[Choices]:
    """Those that promise most come first. `own` are the recipe's options, and `has` asks the builder for one."""
    options: list[tuple[str, object]] = [("sparse_weights", True)] if has_sparse_weights(graph) else []
    options += [("aux_streams", _MANY_STREAMS), ("aux_streams", 0)]
    options += [("optimization_level", level) for level in ((4, 5) if times_kernels else (5,))]
    return [Choices(options={name: value}) for name, value in options if name not in own and has(name)]


def has_sparse_weights(graph: gs.Graph) -> bool:
    """Whether a layer has at least two zeros in every four weights along its inputs. Only training makes them so."""
    for node in layers.all_layers(graph):
        weights = node.inputs[1]
        while weights.inputs and weights.inputs[0].op in ("Cast", "QuantizeLinear", "DequantizeLinear"):
            weights = weights.inputs[0].inputs[0]
        if not isinstance(weights, gs.Constant) or not constants.is_plain(weights.dtype) or len(weights.shape) < 2:
            continue
        axis = 1 - layers.output_axis(node)
        if node.op != "ConvTranspose" and weights.shape[axis] % 4 == 0:
            fours = np.moveaxis(constants.peek(weights), axis, -1).reshape(-1, 4)
            if fours.any() and np.count_nonzero(fours, axis=1).max() <= 2:
                return True
    return False
