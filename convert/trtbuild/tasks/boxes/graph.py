"""Replaces a detector's raw outputs with its final results, computed in FP32."""

from collections.abc import Collection

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.base.placement import Placement
from ...board.tasks.boxes.outputs import FINAL_OUTPUTS
from ...board.tasks.boxes.stored import layout_of
from ...graph.ops import Ops
from ...passes.nms import above
from ...plugin_ops import add_yolo_detect
from ...plugin_ops.yolo_layer import YoloLayer
from ..graph import batch_of, take_outputs
from . import rotated
from .options import Detect
from .proposals import read_proposals
from .selection import detections

_WHOLE = ("num_detections", "classes", "limits_hit")


def add_detection(graph: gs.Graph, head: Json, detect: Detect, keep: Collection[str] = ()) -> None:
    """Of the outputs that are not the head's, only those in `keep` stay."""
    ops = Ops(graph, "detect")
    batch = batch_of(graph, head)
    tensors = take_outputs(ops, head, FINAL_OUTPUTS)
    others = [tensor for tensor in graph.outputs if tensor.name in keep and tensor.name not in head["outputs"]]
    layout = layout_of(head)
    results = detections(ops, read_proposals(ops, tensors, head["shapes"], layout), head, detect)
    if layout.prototypes is not None:
        results["mask_prototypes"] = tensors[layout.prototypes], head["shapes"][layout.prototypes]
    graph.outputs = []
    for name, (tensor, shape) in results.items():
        dtype = np.int32 if name in _WHOLE else np.float32
        ops.output(ops.cast(tensor, dtype) if name in _WHOLE else tensor, name, dtype, [batch, *shape])
    graph.outputs += others
    graph.cleanup()


def add_detection_plugin(graph: gs.Graph, head: Json, detect: Detect) -> None:
    """As `add_detection`, but with our library's YOLO plugin in place of the plain operators."""
    graph.outputs = add_yolo_detect(
        graph,
        [YoloLayer(**level) for level in head["levels"]],
        width=head["input"][0],
        height=head["input"][1],
        score=detect.score,
        iou=detect.iou,
        max_detections=detect.max_detections,
        candidates=detect.candidate_limit,
    )


def results_to_frame(graph: gs.Graph, placement: Placement) -> None:
    """Moves boxes, keypoints and rotated boxes from the input's pixels to the frame's."""
    ops = Ops(graph, "camera")
    outputs = {tensor.name: tensor for tensor in graph.outputs}
    used = above(ops, outputs["scores"], 0.0)
    scale = placement["scale"]
    offset = placement["offset"]
    for name in filter(outputs.__contains__, ("boxes", "keypoints", "rotated_boxes")):
        final = outputs[name]
        inner = ops.detach(final, f"network_{name}")
        inner.dtype, inner.shape = final.dtype, final.shape  # nothing else knows those of a plugin
        if name == "rotated_boxes":
            moved = rotated.moved(ops, inner, scale, offset)
        else:
            factor, shift, size = (
                np.array([[[*pair, *pair]]] if name == "boxes" else [[[[*pair, visibility]]]])
                for pair, visibility in ((scale, 1), (offset, 0), (placement["size"], 1))
            )
            moved = ops("Min", ops("Relu", ops("Div", ops("Sub", inner, shift), factor)), size)
        rows = ops.reshape(used, final.shape[1], *[1] * (len(final.shape) - 2))
        ops("Mul", moved, rows).inputs[0].outputs = [final]
