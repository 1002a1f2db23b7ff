"""The values that INT8 and FP8 can hold."""

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..graph.constants import Array
from . import layers

FIRST_OPSET = {"int8": 13, "fp8": 19}
LARGEST = {"int8": 127.0, "fp8": 448.0}
KINDS = {"int8": onnx.TensorProto.INT8, "fp8": onnx.TensorProto.FLOAT8E4M3FN}

_HALF = np.finfo(np.float16)


def as_scale(step: Array | float) -> Array:
    """The nearest that FP16 holds exactly, so that weakly and strongly typed builders get the same numbers."""
    wanted = np.maximum(np.asarray(step, np.float32), _HALF.smallest_subnormal)
    return np.where(wanted < _HALF.max, np.minimum(wanted, _HALF.max).astype(np.float16), wanted).astype(np.float32)


def to_levels(values: Array, precision: str) -> Array:
    """Rounds values that have been divided by their scale."""
    inside = np.clip(values, -LARGEST[precision], LARGEST[precision])
    if precision == "int8":
        return np.asarray(np.rint(inside))
    return np.asarray(inside.astype(onnx.helper.tensor_dtype_to_np_dtype(KINDS[precision])).astype(np.float32))


def equalized(node: gs.Node, weights: Array, factors: Array | None) -> Array:
    """The weights as blocks, for an input whose channels have been multiplied by `factors`."""
    blocks = layers.to_blocks(node, weights)
    return blocks if factors is None else blocks / factors.reshape(len(blocks), 1, -1, 1)


def weight_steps(blocks: Array, precision: str) -> Array:
    """One for each output channel in INT8, and one for all in FP8. It broadcasts over `blocks`."""
    largest = np.abs(blocks).max((2, 3) if precision == "int8" else None, keepdims=True)
    return as_scale(largest / LARGEST[precision])
