"""Replaces a detector's raw outputs with its detections: decoding, then NMS, both in FP32."""

from collections.abc import Mapping
from typing import Any

import onnx_graphsurgeon as gs

from ..graph.ops import Ops
from ..passes.nms import add_nms
from ..plugin_ops import add_yolo_detect
from ..recipe.schema import Detect
from . import darknet as yolo_decode
from . import yolov8 as ultralytics_decode

_NO_SUPPRESSION = {"iou": 2.0, "rounds": 1}  # rounding can put the IoU of two equal boxes just above 1


def add_detection(graph: gs.Graph, detector: Mapping[str, Any], detect: Detect) -> None:
    """`detector` is what the source recorded: its number of `classes`, and Darknet's `heads` or `ultralytics`."""
    ops = Ops(graph, "detect")
    batch, _, height, width = graph.inputs[0].shape
    outputs = {tensor.name: tensor for tensor in graph.outputs}
    if found := detector.get("ultralytics"):
        count, end_to_end = found["boxes"], found["end_to_end"]
        boxes, scores = ultralytics_decode.decode(ops, outputs[found["output"]], detector["classes"], end_to_end)
        detect = detect.model_copy(update=_NO_SUPPRESSION) if end_to_end else detect
    else:
        heads = [yolo_decode.Head(**head) for head in detector["heads"]]
        count = sum(len(head.anchors) * outputs[head.name].shape[2] * outputs[head.name].shape[3] for head in heads)
        boxes, scores = yolo_decode.decode(ops, heads, width, height)
    add_nms(ops, boxes, scores, (batch, count, detector["classes"]), detect)
    graph.cleanup()


def add_detection_plugin(graph: gs.Graph, detector: Mapping[str, Any], detect: Detect) -> None:
    """As `add_detection`, but with our library's YOLO plugin in place of the plain operators."""
    height, width = graph.inputs[0].shape[2:]
    graph.outputs = add_yolo_detect(
        graph,
        [yolo_decode.Head(**head) for head in detector["heads"]],
        width=width,
        height=height,
        score=detect.score,
        iou=detect.iou,
        max_detections=detect.max_detections,
        candidates=detect.candidate_limit,
    )
