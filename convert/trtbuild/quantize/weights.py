"""Fits each INT8 layer to the calibration samples: which way each weight is rounded, and a correction of its bias.

Weights are rounded one input at a time, and those still to come make up for the error so far as the inputs' covariance
allows (Frantar et al., GPTQ). That needs no gradients. The bias then takes up what is left of the mean error.
"""

import math
from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs
from numpy.lib.stride_tricks import sliding_window_view

from ..graph import constants
from ..graph.constants import Array
from . import equalize, grid, layers
from .scheme import Scheme

_ROWS = 4096  # places in the samples at which a layer's input is looked at
_WIDEST = 768  # inputs whose weights make up for each other; the time grows with its square
_DAMPING = 0.02


def fit_layer(node: gs.Node, inputs: Sequence[Array], scheme: Scheme) -> None:
    """`inputs` are what the layer reads in the FP32 model."""
    tensor = node.inputs[0].name
    random = np.random.default_rng(0)
    factors = scheme.factors.get(tensor)
    blocks = grid.equalized(node, constants.peek(node.inputs[1]), factors)
    steps = grid.weight_steps(blocks, "int8")[..., 0]
    weights = blocks.reshape(*blocks.shape[:2], -1)
    gain = 1 if factors is None else equalize.along_channels(node, factors)
    rows = np.concatenate([_rows(node, x * gain, -(-_ROWS // len(inputs)), random) for x in inputs])
    rows = np.ascontiguousarray(rows.reshape(len(rows), len(weights), -1).transpose(1, 0, 2))
    step = grid.as_scale(scheme.limit(tensor) / grid.LARGEST["int8"])
    rounded = grid.to_levels(rows / step, "int8") * step
    mean = rounded.mean(1, keepdims=True)
    levels = np.empty(weights.shape, np.int8)
    for part in np.array_split(np.arange(weights.shape[2]), -(-weights.shape[2] // _WIDEST)):
        span = slice(part[0], part[-1] + 1)
        levels[..., span] = _round(weights[..., span] / steps, rounded[..., span] - mean[..., span])
    shift = (weights * rows.mean(1, keepdims=True) - levels * steps * mean).sum(2).ravel()
    scheme.levels[layers.key(node)] = levels.reshape(blocks.shape)
    scheme.shifts[layers.key(node)] = (shift * node.attrs.get("alpha", 1)).astype(np.float32)


def _rows(node: gs.Node, x: Array, count: int, random: np.random.Generator) -> Array:
    """What the weights multiply, at up to `count` places."""
    if node.op == "Conv":
        kernel = node.inputs[1].shape[2:]
        dilations = node.attrs.get("dilations", [1] * len(kernel))
        reach = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations, strict=True)]
        padded = np.pad(x, [(0, 0), (0, 0), *((size // 2, size // 2) for size in reach)]) if max(reach) > 1 else x
        windows: Array = sliding_window_view(padded, reach, tuple(range(2, x.ndim)))
        taps = (*[slice(None)] * x.ndim, *(slice(None, None, gap) for gap in dilations))
        x = np.moveaxis(windows[taps], 1, x.ndim - 1)
        places = x.shape[: len(kernel) + 1]
    else:
        x = np.atleast_2d(x)
        places = x.shape[:-1]
    chosen = random.choice(math.prod(places), min(count, math.prod(places)), replace=False)
    return np.asarray(x[np.unravel_index(chosen, places)].reshape(len(chosen), -1))


def _round(weights: Array, rows: Array) -> Array:
    """Weights (groups, outputs, inputs) in steps, for centred rows (groups, places, inputs)."""
    count, width = rows.shape[1:]
    covariance = (rows.transpose(0, 2, 1) @ rows).astype(np.float64)
    # Few rows show correlations that are not there.
    damping = (_DAMPING + width / count / 4) * np.einsum("gii->g", covariance) / width + 1e-20
    covariance += damping[:, None, None] * np.eye(width)
    # With covariance = U D U' and U upper triangular, input i takes up U[j, i] of the error of each earlier input j.
    upper = np.linalg.cholesky(covariance[:, ::-1, ::-1])[:, ::-1, ::-1]
    shares = np.ascontiguousarray((upper / np.einsum("gii->gi", upper)[:, None]).transpose(0, 2, 1), np.float32)
    exact = np.ascontiguousarray(weights.transpose(0, 2, 1))
    levels = np.empty_like(exact)
    errors = np.empty_like(exact)
    for start in range(0, width, 32):
        block = slice(start, start + 32)
        wanted = exact[:, block] + shares[:, block, :start] @ errors[:, :start]
        for at in range(start, min(start + 32, width)):
            nearby = shares[:, at, None, start:at] @ errors[:, start:at]
            levels[:, at] = grid.to_levels(wanted[:, at - start] + nearby[:, 0], "int8")
            errors[:, at] = exact[:, at] - levels[:, at]
    return levels.transpose(0, 2, 1)
