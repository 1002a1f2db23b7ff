"""Makes a fixed batch size dynamic, and frees the Reshapes in which it is baked where that is provably right.

It is right when the Reshape's input has the batch as its first axis and its result has the same first dimension:
each sample's elements then stay in their own row. Any other Reshape is left, and fails by name before the build.
"""

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.ops import BATCH, Ops
from .lift_constants import lift_constants


def free_batch(graph: gs.Graph) -> None:
    lift_constants(graph)
    firsts = [tensor.shape[0] for tensor in graph.inputs if tensor.shape]
    batched = [tensor for tensor in graph.inputs if tensor.shape and tensor.shape[0] == firsts[0]]
    baked = firsts[0] if firsts and isinstance(firsts[0], int) else 1
    for tensor in batched:
        tensor.shape = [BATCH, *tensor.shape[1:]]
    ops = Ops(graph, "free_batch")
    while True:  # a freed Reshape lets the batch axis be traced to the next
        types.forget_shapes(graph)
        types.infer(graph)
        reshapes = [node for node in graph.nodes if _is_freeable(node, baked)]
        if not reshapes:
            break
        for node in reshapes:
            node.inputs[1] = ops.integers(0, *constants.peek(node.inputs[1])[1:].tolist())
            node.attrs.pop("allowzero", None)
    graph.cleanup()


def _is_freeable(node: gs.Node, baked: int) -> bool:
    if node.op != "Reshape" or not isinstance(node.inputs[1], gs.Constant):
        return False
    shape, target = node.inputs[0].shape, constants.peek(node.inputs[1])
    if not shape or shape[0] != BATCH or not target.size or (node.attrs.get("allowzero") and 0 in target):
        return False
    if target[0] == -1 and all(isinstance(size, int) for size in shape[1:]):  # right already, but it hides the axis
        return bool(np.prod(shape[1:]) == np.prod(target[1:]))
    return bool(target[0] == baked)
