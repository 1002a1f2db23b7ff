"""A point cloud's pillars. The NumPy reference is in `board.clouds`, as the runtime needs it too."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..board.clouds.pillars import CloudCounts, Voxelizer, voxelize
from ..board.clouds.tensors import PILLAR_COUNTS, PILLAR_MAP, PILLARS
from .nodes import MAX_SIDE, Array, Attributes, add_node, within

OP = "BuildEngineVoxelize"


def add_voxelize(graph: gs.Graph, points: gs.Tensor, count: gs.Tensor, settings: Voxelizer) -> list[gs.Variable]:
    """Returns the pillars' features, each cell's pillar and the cloud's counts."""
    within(OP, columns=(settings.columns, 3, 8), points=(settings.points, 1, 256))
    within(OP, pillars=(settings.pillars, 1, 1 << 20), grid=(max(settings.grid), 1, MAX_SIDE))
    attributes = {
        **settings._asdict(),
        "range": [float(value) for value in settings.range],
        "cell": [float(value) for value in settings.cell],
        "grid": list(settings.grid),
    }
    return add_node(
        graph,
        OP,
        [points, count],
        attributes,
        {
            PILLARS: (np.float32, [settings.pillars, settings.points, settings.features]),
            PILLAR_MAP: (np.int32, [settings.grid[1], settings.grid[0]]),
            PILLAR_COUNTS: (np.int32, [len(CloudCounts._fields)]),
        },
    )


def reference(inputs: Sequence[Array], attributes: Attributes) -> list[Array]:
    points, count = inputs
    return voxelize(points, count, Voxelizer(*(attributes[name] for name in Voxelizer._fields)))
