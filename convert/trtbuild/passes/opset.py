"""Moves a graph to another opset."""

from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..graph import constants, files, types
from ..graph.ops import AXES_ARE_AN_INPUT_FROM
from ..graph.walk import all_graphs, all_nodes
from .rewriting import Inapplicable, given, rank, values

_FIRST_IR_VERSION = {19: 9, 21: 10, 23: 11}
_OLDEST_IR_VERSION = 4  # before it, every weight had to be listed as an input too
_NEWEST_IR_VERSION = 11
_CHANGED_IN = {
    "DFT": 20,
    "GroupNormalization": 21,
    "HammingWindow": 29,
    "MeanVarianceNormalization": 29,
    "RoiAlign": 16,
}  # the same node then has another result


def convert_opset(graph: gs.Graph, opset: int) -> str | None:
    """With ONNX's own converter. Returns why it could not, and then leaves the graph as it was."""
    types.infer(graph)
    graph.ir_version = max(graph.ir_version or 0, _OLDEST_IR_VERSION)
    for node in all_nodes(graph):
        # MXNet writes `spatial: 0` for the usual kind, with a value for each channel, and the converter refuses that.
        if node.op == "BatchNormalization" and len(node.inputs[1].shape or ()) == 1:
            node.attrs.pop("spatial", None)
    with constants.as_inputs(graph):
        try:
            model = onnx.version_converter.convert_version(files.to_skeleton(graph)[0], opset)
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
            for node in model.graph.node:  # it passes some nodes on with attributes that the opset does not have
                _check_node(node, opset, model.ir_version)
        except (RuntimeError, onnx.version_converter.ConvertError, *types.INVALID) as error:
            return str(error).strip().rpartition("failed: ")[2].split("\n")[0]
        converted = gs.import_onnx(model)
        graph.nodes = converted.nodes
        graph.inputs = converted.inputs
        graph.outputs = converted.outputs
        graph.opset = opset
        graph.import_domains = converted.import_domains
    graph.ir_version = max([graph.ir_version, *(ir for first, ir in _FIRST_IR_VERSION.items() if opset >= first)])
    return None


def _check_node(node: onnx.NodeProto, opset: int, ir_version: int) -> None:
    if onnx.defs.has(node.op_type) and not node.domain and not any(a.HasField("g") for a in node.attribute):
        context = onnx.checker.C.CheckerContext()
        context.ir_version = ir_version
        context.opset_imports = {"": opset}
        onnx.checker.check_node(node, context)


def lower_opset(graph: gs.Graph, opset: int) -> list[tuple[gs.Node, str]]:
    """To 11 or later. Returns the nodes that the opset cannot express, with why, and then leaves the graph as it was.

    ONNX's converter has few steps downwards, though most new versions of an operator only allow more types.
    """
    forms = []
    blocked = []
    for node in all_nodes(graph):
        if node.domain or not onnx.defs.has(node.op, graph.opset):
            continue
        if onnx.defs.get_schema(node.op, graph.opset).since_version > opset:
            try:
                forms.append((node, *_older_form(node, graph.opset, opset)))
            except Inapplicable as why:
                blocked.append((node, str(why) or "needs constant inputs and a known rank"))
    if blocked:
        return blocked
    for node, inputs, attributes in forms:
        node.inputs = inputs
        node.attrs = attributes
    for each in all_graphs(graph):
        each.opset = opset
    others = [entry for entry in graph.import_domains or () if entry.domain not in ("", "ai.onnx")]
    graph.import_domains = [onnx.helper.make_opsetid("", opset), *others]
    for each in all_graphs(graph):
        each.import_domains = graph.import_domains
    graph.ir_version = min(graph.ir_version or _NEWEST_IR_VERSION, _NEWEST_IR_VERSION)
    return []


def _older_form(node: gs.Node, opset: int, older: int) -> tuple[list[gs.Tensor], dict[str, Any]]:
    if not onnx.defs.has(node.op, older) or older < _CHANGED_IN.get(node.op, 0) <= opset:
        raise Inapplicable("is not in it")
    new = onnx.defs.get_schema(node.op, opset)
    old = onnx.defs.get_schema(node.op, older)
    inputs, attributes = _moved(node, opset, older)
    for name in attributes.keys() - old.attributes.keys():
        default = new.attributes[name].default_value if name in new.attributes else onnx.AttributeProto()
        usual = onnx.helper.get_attribute_value(default) if default.name else None
        value = attributes.pop(name)
        if value != (usual.decode() if isinstance(usual, bytes) else usual) and not _is_idle(node, name, value):
            raise Inapplicable(f"has no {name}={value} there")
    while inputs and not inputs[-1].name:
        inputs.pop()
    if not old.min_input <= len(inputs) <= old.max_input:
        raise Inapplicable("has other inputs there")
    for tensors, formal in ((inputs, old.inputs), (node.outputs, old.outputs)):
        for index, tensor in enumerate(tensors):
            kinds = formal[min(index, len(formal) - 1)].types
            name = types.type_name(tensor)
            spelt = {"float32": "float", "float64": "double"}.get(name, name.replace("_", ""))
            if name and types.is_tensor(tensor) and f"tensor({spelt})" not in kinds:
                raise Inapplicable(f"takes no {name} there")
    return inputs, attributes


def _moved(node: gs.Node, opset: int, older: int) -> tuple[list[gs.Tensor], dict[str, Any]]:
    """The inputs and attributes, where the older opset has them in another place or under another name."""
    inputs = list(node.inputs)
    attributes = dict(node.attrs)

    def passes(change: int) -> bool:
        return older < change <= opset

    if passes({**AXES_ARE_AN_INPUT_FROM, "Split": 13}.get(node.op, 0)):
        if given(node, 1) is not None and (numbers := values(inputs[1]).ravel().tolist()):
            attributes["split" if node.op == "Split" else "axes"] = numbers
            attributes.pop("noop_with_empty_axes", None)
        del inputs[1:]
    elif node.op in ("Softmax", "LogSoftmax", "Hardmax") and passes(13):
        if attributes.setdefault("axis", -1) != -1 and attributes["axis"] != rank(inputs[0]) - 1:
            raise Inapplicable("means something else there")
    elif node.op == "GridSample" and passes(20):
        mode = attributes.get("mode", "linear")
        attributes["mode"] = mode if mode == "nearest" else f"bi{mode}"
    elif node.op == "Resize" and passes(13):
        empty = gs.Constant(f"{node.outputs[0].name}/none", np.zeros(0, np.float32))
        inputs = [x if x.name else empty for x in inputs]
    elif node.op == "Mod" and passes(28) and not attributes.get("fmod") and "float" in types.type_name(inputs[0]):
        raise Inapplicable("takes only integers there")
    elif node.op == "Gemm" and passes(29) and any(rank(x) != 2 for x in inputs[:2]):
        raise Inapplicable("takes only matrices there")
    return inputs, attributes


def _is_idle(node: gs.Node, name: str, value: Any) -> bool:
    """Whether an attribute that is not at its default still changes nothing."""
    if name == "allowzero":  # no profile has a size of 0
        return constants.as_constant(node.inputs[1]) is None or bool(values(node.inputs[1]).all())
    return (name == "dilations" and set(value) <= {1}) or name in ("saturate", "round_mode", "stash_type", "seed")
