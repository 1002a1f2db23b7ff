"""As `detect`, but with our library's YOLO plugin in place of the plain operators."""

from collections.abc import Mapping
from typing import Any

import onnx_graphsurgeon as gs

from ..plugin_ops import add_yolo_detect
from ..recipe.schema import Detect
from .darknet import Head


def add_detection_plugin(graph: gs.Graph, detector: Mapping[str, Any], detect: Detect) -> None:
    height, width = graph.inputs[0].shape[2:]
    graph.outputs = add_yolo_detect(
        graph,
        [Head(**head) for head in detector["heads"]],
        width=width,
        height=height,
        score=detect.score,
        iou=detect.iou,
        max_detections=detect.max_detections,
        candidates=detect.candidate_limit,
    )
