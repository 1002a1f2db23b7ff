"""GridSample as weighted sums of single pixels. Positions are computed in FP32."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, as_type, dtype_of, rank, require
from .indexing import positions, size_along

# Cubic convolution with a = -0.75. A row for each of the pixels -1 to 2, with its weight's terms from t^3 down.
_CUBIC = np.array([[-0.75, 1.5, -0.75, 0], [1.25, -2.25, 0, 1], [-1.25, 1.5, 0.75, 0], [0.75, -0.75, 0, 0]])


def grid_sample(ops: Ops, node: gs.Node) -> Results:
    """Gathers the pixels around each point."""
    mode = node.attrs.get("mode", "linear")
    if mode.endswith("cubic"):
        return cubic_grid_sample(ops, node)
    (x, grid) = node.inputs
    dtype = dtype_of(node.inputs[0])
    require(dtype.kind == "f" and rank(x) == 4)
    grid = as_type(ops, grid, np.float32)
    margin = int(node.attrs.get("padding_mode", "zeros") == "zeros")  # of zeros, at which points outside then stop
    padded = ops("Pad", x, ops.integers(0, 0, 1, 1, 0, 0, 1, 1)) if margin else x
    rows = ops("Flatten", ops("Transpose", padded, perm=[0, 2, 3, 1]), axis=3)
    indices = [positions(ops, x, 0)]
    fractions = []
    for axis in (2, 3):
        size = size_along(ops, x, axis)
        extent = as_type(ops, size, np.float32)
        point = _in_pixels(ops, node, ops.slice(grid, 3, 3 - axis, 4 - axis), extent)
        end = ops("Add", extent, 2.0 * margin - 1)
        point = ops("Min", ops("Max", ops("Add", point, margin), 0.0), end)
        low = point if mode == "nearest" else ops("Floor", point)
        taps = [low] if mode == "nearest" else [low, ops("Min", ops("Add", low, 1.0), end)]
        stride = ops("Add", size, ops.constant(2 * margin, np.int64))
        starts = [ops("Mul", index, stride) for index in indices]
        offsets = [ops.cast(tap, np.int64) for tap in taps]
        indices = [ops("Add", start, offset) for start in starts for offset in offsets]
        fractions += [] if mode == "nearest" else [ops("Sub", point, low)]
    pixels = [ops("Gather", rows, ops.along("Squeeze", index, [3])) for index in indices]
    for fraction in reversed(fractions):  # neighbours in a row, then the two rows
        near, far = (w if dtype == np.float32 else ops.cast(w, dtype) for w in (ops("Sub", 1.0, fraction), fraction))
        pairs = zip(pixels[::2], pixels[1::2], strict=True)
        pixels = [ops("Add", ops("Mul", first, near), ops("Mul", second, far)) for first, second in pairs]
    return ops("Transpose", pixels[0], perm=[0, 3, 1, 2])


def _in_pixels(ops: Ops, node: gs.Node, coordinate: gs.Tensor, size: gs.Tensor) -> gs.Tensor:
    """From the range of -1 to 1, rounded and reflected as the node says."""
    is_aligned = node.attrs.get("align_corners")
    span, edge = (ops("Sub", size, 1.0), 0.0) if is_aligned else (size, -0.5)
    point = ops("Add", ops("Mul", ops("Add", coordinate, 1.0), ops("Mul", span, 0.5)), edge)
    if node.attrs.get("mode") == "nearest":
        point = ops("Round", point)
    if node.attrs.get("padding_mode") != "reflection":
        return point
    period = ops("Mul", ops("Max", span, 1.0), 2.0)
    distance = ops("Sub", point, edge)
    nearest_turn = ops("Mul", ops("Floor", ops("Add", ops("Div", distance, period), 0.5)), period)
    return ops("Add", ops("Abs", ops("Sub", distance, nearest_turn)), edge)


def cubic_grid_sample(ops: Ops, node: gs.Node) -> Results:
    """Samples the 16 pixels around each point and weighs them, in FP32."""
    require(rank(node.inputs[0]) == 4)
    x, grid = (as_type(ops, each, np.float32) for each in node.inputs)
    sizes = ops.cast(ops("Gather", ops("Shape", x), ops.integers(3, 2)), np.float32)
    middle = ops("Mul", ops("Sub", sizes, 1.0), 0.5)
    reach = middle if node.attrs.get("align_corners") else ops("Mul", sizes, 0.5)
    points = ops("Add", ops("Mul", ops.reshape(grid, -1, 1, 2), reach), middle)
    corners = ops("Floor", points)
    taps = np.indices((4, 4)).reshape(2, 16).T
    fractions = ops("Sub", points, corners)
    weights: gs.Tensor = ops.constant(_CUBIC[taps, 0])
    for term in (1, 2, 3):
        weights = ops("Add", ops("Mul", fractions, weights), _CUBIC[taps, term])
    around = ops("Div", ops("Sub", ops("Add", corners, taps - 1), middle), ops("Max", reach, 0.5))
    (pixels,) = again(ops, node, [x, around], mode="nearest")
    products = ops("Mul", pixels, ops.reshape(ops.reduce("ReduceProd", weights, [3]), 1, -1, 16))
    shape = ops("Concat", ops.integers(0, 0), ops.slice(ops("Shape", grid), 0, 1, 3), axis=0)
    y = ops("Reshape", ops.reduce("ReduceSum", products, [3]), shape)
    return y if dtype_of(node.inputs[0]) == np.float32 else ops.cast(y, dtype_of(node.inputs[0]))
