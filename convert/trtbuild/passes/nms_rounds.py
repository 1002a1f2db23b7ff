"""Writes the MatMul of each NMS round as a product and a maximum, which gives the same for matrices of 0 and 1.

TensorRT 8.5, run without cuBLAS, finds no implementation for those MatMuls.
"""

import onnx_graphsurgeon as gs

from ..graph.ops import Ops
from .nms import ROUND


def avoid_matmul_in_nms(graph: gs.Graph) -> bool:
    """Returns whether there was any."""
    ops = Ops(graph, "nms_round")
    nodes = [node for node in graph.nodes if node.op == "MatMul" and ROUND in node.name]
    for node in nodes:
        (keep, suppresses) = node.inputs
        result = node.outputs[0]
        ops.detach(result, "replaced")
        product = ops("Mul", ops("Transpose", keep, perm=[0, 2, 1]), suppresses)
        ops.reduce("ReduceMax", product, [1], keep=True).inputs[0].outputs = [result]
    if nodes:
        graph.cleanup().toposort()
    return bool(nodes)
