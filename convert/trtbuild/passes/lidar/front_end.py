"""Makes one graph from points to a head's outputs: voxelising, the encoder, the scatter and the backbone."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.clouds.pillars import Voxelizer
from ...board.clouds.tensors import CLOUD_COUNTS, POINT_COUNT, POINTS, VOXELIZED, point_inputs
from ...graph import constants, types
from ...graph.ops import Ops
from ...graph.walk import downstream
from ...plugin_ops import voxelize
from ...plugin_ops.nodes import DOMAIN
from ...recipe.mistake import Mistake
from ..lift_constants import lift_constants
from .exports import Parts
from .settings import fixed


def add_front_end(graph: gs.Graph, parts: Parts, lidar: Json) -> None:
    """The graph then takes padded points and their count. `lidar` is the manifest's."""
    settings = Voxelizer.of(lidar)
    ops = Ops(graph, "lidar")
    if unfed := [x.name for x in graph.inputs if x.outputs and x is not parts.pillars and x is not parts.canvas]:
        raise Mistake(("lidar",), f"the model also reads {', '.join(unfed)}, which no point cloud gives")
    for name, tensor in graph.tensors().items():
        if name in (POINTS, POINT_COUNT, CLOUD_COUNTS, *VOXELIZED):
            tensor.name = ops.name(f"model_{name}")
    own_pillars = fixed(parts.pillars.shape[0])
    own_channels = fixed((parts.canvas.shape or [None] * 4)[1])
    encoder = downstream(graph, [parts.pillars.name])

    points, count = (gs.Variable(x["name"], np.dtype(x["dtype"]), x["shape"]) for x in point_inputs(lidar))
    graph.inputs = [points, count]
    features, pillar_map, counts = voxelize.add_voxelize(graph, points, count, settings)
    features = ops("Reshape", features, ops.integers(settings.pillars, settings.points, settings.features))
    if lidar["intensity_scale"] != 1:
        is_intensity = np.arange(settings.features) == lidar["columns"].index("intensity")
        features = ops("Mul", features, np.where(is_intensity, lidar["intensity_scale"], 1).reshape(1, 1, -1))
    if parts.pillars.dtype != np.float32:
        features = ops.cast(features, parts.pillars.dtype)
    features.inputs[0].outputs = [parts.pillars]

    outputs = list(graph.outputs)
    graph.inputs.append(parts.canvas)  # until the encoder's width is known, and with it the scatter
    graph.outputs.append(parts.encoded)
    lift_constants(graph.toposort())
    if own_pillars and own_pillars != settings.pillars:
        _resize_encoder(ops, encoder, own_pillars, settings.pillars)
    parts.canvas.dtype = parts.pillars.dtype
    _infer_anew(graph)
    channels = _encoded_channels(parts, settings, own_pillars, own_channels)

    graph.inputs = [points, count]
    graph.outputs = outputs
    _scatter(ops, parts, pillar_map, (settings.pillars, channels))
    ops.output(counts, CLOUD_COUNTS, np.int32, counts.shape)
    _infer_anew(graph.cleanup().toposort())


def take_pillars(graph: gs.Graph) -> None:
    """Takes the voxelising out, so that the graph's inputs are what it gave."""
    (node,) = (node for node in graph.nodes if node.op == voxelize.OP)
    graph.inputs = list(node.outputs)
    node.outputs.clear()
    graph.cleanup()
    if all(other.domain != DOMAIN for other in graph.nodes):
        graph.import_domains = [each for each in graph.import_domains if each.domain != DOMAIN]


def _scatter(ops: Ops, parts: Parts, pillar_map: gs.Variable, shape: tuple[int, int]) -> None:
    """As a gather from the cells' side, which needs no cleared canvas, and which every TensorRT has."""
    encoded = ops("Reshape", parts.encoded, ops.integers(*shape))
    with_empty = ops("Concat", encoded, ops.constant(np.zeros((1, shape[1])), parts.canvas.dtype), axis=0)
    cells = ops("Gather", with_empty, pillar_map, axis=0)
    ops("Transpose", cells, perm=[0, 3, 1, 2]).inputs[0].outputs = [parts.canvas]


def _infer_anew(graph: gs.Graph) -> None:
    types.forget_shapes(graph)
    types.infer(graph)


def _resize_encoder(ops: Ops, encoder: set[str], before: int, after: int) -> None:
    """An export has its number of pillars in the shapes of the encoder's Reshapes."""
    for node in ops.graph.nodes:
        if node.op == "Reshape" and node.outputs[0].name in encoder and isinstance(node.inputs[1], gs.Constant):
            sizes = constants.peek(node.inputs[1]).tolist()
            axis = next((axis for axis, size in enumerate(sizes) if size > 0 and size % before == 0), None)
            if axis is not None:
                sizes[axis] = sizes[axis] // before * after
                node.inputs[1] = ops.integers(*sizes)


def _encoded_channels(parts: Parts, settings: Voxelizer, own_pillars: int | None, own_channels: int | None) -> int:
    shape = types.fixed_shape(parts.encoded)
    if shape is None or [size for size in shape if size != 1][:-1] != [settings.pillars]:
        if own_pillars not in (None, settings.pillars):
            message = f"the model's encoder takes only {own_pillars} pillars; write that, or export it again"
            raise Mistake(("lidar", "pillars"), message)
        raise Mistake(("lidar",), f"the encoder must give a vector for each pillar, and gives {parts.encoded.shape}")
    channels = math.prod(shape) // settings.pillars
    if own_channels not in (None, channels):
        message = f"the encoder gives {channels} channels, and the backbone takes {own_channels}"
        raise Mistake(("source",), f"{message}; give two files of one model")
    return channels
