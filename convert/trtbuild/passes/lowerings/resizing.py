"""Resize in the forms that older parsers take, or as weighted sums of fixed positions."""

import math

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import onnxruntime

from ...board.base.limits import excess
from ...graph.constants import Array
from ...graph.ops import Ops
from ..rewriting import Results, again, dtype_of, given, length, like, rank, require, values
from .pooling import gather, weigh


def _resize_request(node: gs.Node) -> tuple[list[int], Array, bool]:
    """The axes, a scale or a size for each, and whether those are sizes."""
    axes = [axis % rank(node.inputs[0]) for axis in node.attrs.get("axes", range(rank(node.inputs[0])))]
    has_sizes = given(node, 3) is not None and node.inputs[3].shape != (0,)
    return axes, values(node.inputs[3 if has_sizes else min(2, len(node.inputs) - 1)]), has_sizes


def resize_every_axis(ops: Ops, node: gs.Node) -> Results:
    (axes, asked, has_sizes) = _resize_request(node)
    x = node.inputs[0]
    absent = gs.Variable.empty()
    require(node.attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch")
    require(node.attrs.get("coordinate_transformation_mode") != "tf_crop_and_resize")
    chosen = np.zeros(rank(x), asked.dtype)
    factors = np.ones(rank(x), asked.dtype)
    chosen[axes] = asked
    factors[axes] = 0
    if not has_sizes:
        return again(ops, node, [x, absent, ops.constant(chosen + factors)], axes=None)
    sizes = ops("Add", ops("Mul", ops("Shape", x), ops.integers(*factors)), ops.integers(*chosen))
    return again(ops, node, [x, absent, absent, sizes], axes=None)


def resize(ops: Ops, node: gs.Node) -> Results:
    """Every mode is linear and works axis by axis, so resizing an identity matrix tells its weights."""
    (axes, asked, has_sizes) = _resize_request(node)
    x = node.inputs[0]
    y = x
    policy = node.attrs.get("keep_aspect_ratio_policy", "stretch")
    is_crop = node.attrs.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    regions = values(node.inputs[1]).reshape(2, -1).T if is_crop else np.tile([0, 1], (len(axes), 1))
    covered = np.ones([1] * rank(x), bool)
    for index, (axis, region) in enumerate(zip(axes, regions, strict=True)):
        if policy == "stretch" and asked[index] == (x.shape[axis] if has_sizes else 1) and list(region) == [0, 1]:
            continue
        matrix = _resize_matrix(ops, node, axis, index, list(region))
        width = max(int(np.count_nonzero(matrix, axis=1).max()), 1)
        places = np.argsort(matrix == 0, axis=1, kind="stable")[:, :width]
        weights = np.take_along_axis(matrix, places, axis=1)
        is_copy = width == 1 and (weights == 1).all()
        require(is_copy or dtype_of(x).kind not in "iub")
        y = gather(ops, y, axis, places[:, 0]) if is_copy else weigh(ops, y, x, axis, places, weights)
        covered = covered & matrix.any(axis=1).reshape(-1, *[1] * (rank(x) - axis - 1))
    outside = ~covered * node.attrs.get("extrapolation_value", 0.0)
    return ops("Add", y, like(ops, x, outside)) if outside.any() else y


def _resize_matrix(ops: Ops, node: gs.Node, axis: int, index: int, region: list[float]) -> Array:
    (axes, asked, has_sizes) = _resize_request(node)
    x = node.inputs[0]
    size = length(x, axis)
    wanted = asked[index]
    attributes = {name: value for name, value in node.attrs.items() if name not in ("axes", "extrapolation_value")}
    if ops.graph.opset < 11:
        attributes = {**attributes, "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    other_wanted = size if has_sizes else 1
    if has_sizes and (policy := attributes.pop("keep_aspect_ratio_policy", "stretch")) != "stretch":
        scale = (min if policy == "not_larger" else max)(n / length(x, at) for n, at in zip(asked, axes, strict=True))
        require(math.floor(scale * size) == math.floor(scale * size + 0.5))
        has_sizes = False
        wanted = scale
        other_wanted = 1
    rows = max(size, int(wanted) if has_sizes else int(wanted * size))
    require(not excess("its matrix", 4 * size * rows))
    request = np.array([wanted, other_wanted], np.int64 if has_sizes else np.float32)
    feed = {
        "x": np.eye(size, dtype=np.float32),
        "roi": np.array([region[0], 0, region[1], 1], np.float32),
        "to": request,
    }
    probe = onnx.helper.make_node("Resize", ["x", "roi", *[""] * has_sizes, "to"], ["y"], **attributes)
    weights = [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in feed.items()]
    graph = onnx.helper.make_graph([probe], "probe", [], [onnx.ValueInfoProto(name="y")], weights)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 19)], ir_version=9)
    return np.asarray(onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})[0])
