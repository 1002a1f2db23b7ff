"""Replaces a head's raw outputs with its final results, computed in FP32."""

from collections.abc import Collection

import numpy as np
import onnx_graphsurgeon as gs

from ..board.results.detections import FINAL_OUTPUTS, RAW_SUFFIX
from ..board.results.placement import Placement
from ..graph.ops import Ops
from ..passes.nms import above
from ..plugin_ops import add_yolo_detect
from ..recipe.schema import Detect
from ..store.cache import Json
from . import darknet, rotated, semantic
from .detect import detections
from .families import module_of

_WHOLE = ("num_detections", "classes", "limits_hit")


def add_detection(graph: gs.Graph, head: Json, detect: Detect, keep: Collection[str] = ()) -> None:
    """Of the outputs that are not the head's, only those in `keep` stay."""
    ops, batch = Ops(graph, "detect"), _batch(graph, head)
    tensors = _take(ops, head, FINAL_OUTPUTS)
    others = [tensor for tensor in graph.outputs if tensor.name in keep and tensor.name not in head["outputs"]]
    results = detections(ops, module_of(head["name"]).decode(ops, tensors, head), head, detect)
    if head["task"] == "segment":
        results["mask_prototypes"] = tensors[1], head["shapes"][1]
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
        [darknet.Head(**level) for level in head["levels"]],
        width=head["input"][0],
        height=head["input"][1],
        score=detect.score,
        iou=detect.iou,
        max_detections=detect.max_detections,
        candidates=detect.candidate_limit,
    )


def add_class_masks(graph: gs.Graph, head: Json, dtype: str) -> None:
    """Each mask takes its output's name and place."""
    ops, batch, order = Ops(graph, "segment"), _batch(graph, head), [tensor.name for tensor in graph.outputs]
    placement, unseen = head["placement"], 255 if dtype == "uint8" else -1
    for index, tensor in enumerate(_take(ops, head, head["outputs"])):
        mask = ops.cast(semantic.class_mask(ops, tensor, index, head, placement, unseen), dtype)
        mask.name, mask.shape = head["outputs"][index], [batch, *placement["size"][::-1]]
        graph.outputs[order.index(mask.name)] = mask
    graph.cleanup()


def results_to_frame(graph: gs.Graph, placement: Placement) -> None:
    """Moves boxes, keypoints and rotated boxes from the input's pixels to the frame's."""
    ops, outputs = Ops(graph, "camera"), {tensor.name: tensor for tensor in graph.outputs}
    used, scale, offset = above(ops, outputs["scores"], 0.0), placement["scale"], placement["offset"]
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


def _batch(graph: gs.Graph, head: Json) -> int | str:
    """The input's, unless the head's outputs fix another, as those of a rig that folds its pictures into the batch."""
    first = next(tensor for tensor in graph.outputs if tensor.name == head["outputs"][0])
    own, picture = (first.shape or ["?"])[0], graph.inputs[0].shape
    batch: int | str = own if (isinstance(own, int) and own > 0) or len(picture) != 4 else picture[0]
    return batch


def _take(ops: Ops, head: Json, needed: Collection[str]) -> list[gs.Variable]:
    """The head's outputs in FP32. Any tensor whose name is `needed` for a result gives that name up."""
    tensors = ops.graph.tensors()
    for name in tensors.keys() & needed:
        tensors[name].name = name + RAW_SUFFIX
    raw = [tensors[name] for name in head["outputs"]]
    return [tensor if tensor.dtype == np.float32 else ops.cast(tensor, np.float32) for tensor in raw]
