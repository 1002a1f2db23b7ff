"""Replaces a detector's raw outputs with its detections: decoding, then NMS, both in FP32."""

from collections.abc import Mapping
from typing import Any

import onnx_graphsurgeon as gs

from ..graph.ops import Ops
from ..recipe.schema import Detect
from .nms import add_nms
from .yolo_decode import Head, decode


def add_detection(graph: gs.Graph, detector: Mapping[str, Any], detect: Detect) -> None:
    """`detector` is what the source recorded: its number of `classes`, and its `heads`."""
    ops = Ops(graph, "detect")
    batch, _, height, width = graph.inputs[0].shape
    heads = [Head(**head) for head in detector["heads"]]
    shapes = {tensor.name: tensor.shape for tensor in graph.outputs}
    count = sum(len(head.anchors) * shapes[head.name][2] * shapes[head.name][3] for head in heads)
    boxes, scores = decode(ops, heads, width, height)
    add_nms(ops, boxes, scores, (batch, count, detector["classes"]), detect)
    graph.cleanup()
