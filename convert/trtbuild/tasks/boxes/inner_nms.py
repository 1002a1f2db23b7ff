"""Finds where to cut a model that was exported with its NMS, so that `detect` can take that NMS's place.

TensorRT-RTX has no NonMaxSuppression, and the selection around it gives shapes that depend on the picture.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...graph import constants, types
from ...graph.walk import downstream
from ..base import Cut
from ..families import sensible_reading
from ..raw import RawModel
from ..reading import cut_raw
from .guessing import decoded_forms
from .options import FAMILIES

NMS = "NonMaxSuppression"

_CHOOSING = (NMS, "ArgMax", "Compress", "NonZero", "ReduceMax", "TopK")  # some boxes, or one score of each
_CONVOLUTIONS = ("Conv", "ConvTranspose")
_WHOLE_TABLES = ("yolov8", "yolov5", "yolov6")


def cut_before_nms(family: str | None, raw: RawModel) -> Cut | None:
    graph = raw.graph()
    nodes = [node for node in graph.nodes if node.op == NMS]
    if not nodes:
        return None
    after = downstream(graph, [node.outputs[0].name for node in nodes])
    if any(node.op in (*_CONVOLUTIONS, "Gemm", "RoiAlign") and node.outputs[0].name in after for node in graph.nodes):
        return None  # a second stage, or masks, follow from the boxes
    types.infer(graph)
    ends = [tensor for tensor in graph.outputs if tensor.name in after]
    kept = [tensor.name for tensor in graph.outputs if tensor.name not in after]
    dense = _dense_tensors(graph, nodes)
    if not dense:
        return None
    try:
        tables = cut_raw(raw, dense)
    except Error:
        return None
    names = [x.name for x in tables.outputs if len(x.shape) in (2, 3) and len(tables.answer()[x.name]) == raw.batch]
    options = {**raw.options, "end_to_end": False, "nms_inside": True}
    for outputs, name, keys in _choices(family, tables, names, ends, raw.picture):
        ahead = replace(cut_raw(raw, [*outputs, *kept]), options=options)
        if reading := sensible_reading(name, ahead, keys):
            usual = "yolo-nas" if name == "boxes" else name
            return Cut([*outputs, *kept], name, options | reading.options, _settings(graph, nodes), usual)
    return None


def _dense_tensors(graph: gs.Graph, nodes: Sequence[gs.Node]) -> list[str]:
    """Those between the last convolutions and the NMS that still hold every box, the nearest to the NMS first."""
    inner = {x.name for x in _upstream([node.outputs[0] for node in graph.nodes if node.op in _CONVOLUTIONS])}
    choosing = {y.name for node in graph.nodes if node.op in _CHOOSING for y in node.outputs}
    chosen = downstream(graph, choosing - inner)  # a maximum ahead of a convolution is part of the network
    return [
        tensor.name
        for tensor in _upstream([x for node in nodes for x in node.inputs[:2]], stop_at=_CONVOLUTIONS)
        if tensor.name not in chosen and tensor.inputs
        if tensor.inputs[0].op != "ScatterND"  # an assignment in place, such as of scores times the objectness
        if tensor.dtype in (np.float32, np.float16) and (tensor.shape is None or len(tensor.shape) in (3, 4))
    ]


def _choices(
    family: str | None, tables: RawModel, names: Sequence[str], ends: Sequence[gs.Variable], picture: str | None
) -> Iterator[tuple[list[str], str, list[Json] | None]]:
    """Tensors from which alone the model computes its results, each with a family and the options to try."""
    has_extras = family is not None and FAMILIES[family].task != "detect"
    for name in names:
        if _suffice([name], ends, picture):
            yield from (([name], each, None) for each in ([family] if family and has_extras else _WHOLE_TABLES))
    outputs = [] if has_extras else [x for x in tables.outputs if x.name in names]
    for boxes, scores in itertools.permutations(outputs, 2):
        is_pair = boxes.shape[1:] in ((4,), (1, 4)) and boxes.shape[0] in scores.shape
        pair = [boxes.name, scores.name]
        if is_pair and _suffice(pair, ends, picture):
            each_class = not any(x.inputs and x.inputs[0].op == "ArgMax" for x in _upstream(ends, without=pair))
            keys = [
                {"boxes": place, "scores": {"output": scores.name, "background": background}, "each_class": each_class}
                for place in decoded_forms(tables, boxes)
                for background in (None, "first")
            ]
            yield pair, "boxes", keys


def _suffice(names: Collection[str], ends: Sequence[gs.Variable], picture: str | None) -> bool:
    return all(tensor.name != picture for tensor in _upstream(ends, without=names))


def _upstream(
    ends: Sequence[gs.Tensor], stop_at: Collection[str] = (), without: Collection[str] = ()
) -> list[gs.Variable]:
    """The tensors whose values reach the `ends`, breadth first."""
    found = {x.name: x for x in ends if isinstance(x, gs.Variable)}
    waiting = list(found.values())
    for tensor in waiting:
        if tensor.name in without or not tensor.inputs or tensor.inputs[0].op in ("Shape", *stop_at):
            continue
        for x in tensor.inputs[0].inputs:
            if isinstance(x, gs.Variable) and x.name and x.name not in found:
                found[x.name] = x
                waiting.append(x)
    return waiting


def _settings(graph: gs.Graph, nodes: Sequence[gs.Node]) -> Json:
    """Those of `detect` that do what the model's NMS did."""
    settings: Json = {}
    node = nodes[0]
    threshold = constants.as_constant(node.inputs[3]) if node.inputs[3:] and node.inputs[3].name else None
    if threshold is not None:
        settings["iou"] = round(float(constants.peek(threshold).item()), 6)
    # An NMS that sees one score for each box keeps classes apart only if each class's boxes are moved away.
    boxes, scores = (_upstream([x], stop_at=_CONVOLUTIONS) for x in node.inputs[:2])
    classes = downstream(graph, [x.name for x in boxes if x.inputs and x.inputs[0].op == "ArgMax"])
    is_moved = any(x.name in classes and x.inputs[0].op == "Add" and x.dtype != np.int64 for x in boxes)
    has_one_score = any(x.inputs and x.inputs[0].op == "ReduceMax" for x in scores)
    is_single = len(nodes) == 1 and (node.inputs[1].shape or [0, 0])[1] == 1
    if is_single and has_one_score and not is_moved:
        settings["across_classes"] = True
    return settings
