"""SavedModels, from Keras 2, Keras 3 or neither, and frozen graphs."""

# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

import os
from typing import Any

import tensorflow as tf

from ....board.base.errors import UsageError
from ....board.base.text import did_you_mean
from .function import Function
from .names import plain

_KEEP_CHANNELS = ("Add", "AddV2", "Cast", "Identity", "MirrorPad", "Mul", "Pad", "RealDiv", "ResizeBilinear", "Sub")
_NO_RESULT = ("Assert", "Const", "NoOp", "Placeholder")


def from_saved_model(request: dict[str, Any]) -> Function:
    if not os.path.isdir(request["model"]):
        raise UsageError(
            f"{request['origin']} is one file of a SavedModel", fix="name its whole folder, on this machine"
        )
    loaded = tf.saved_model.load(request["model"])
    known = sorted(loaded.signatures)
    name = request["signature"] or (known[0] if len(known) == 1 else "serving_default")
    if name not in known:
        raise UsageError(
            f"{request['origin']} has no signature '{name}'{did_you_mean(name, known)}",
            [("it has", ", ".join(known) or "none")],
            "name one in `source.signature`" if known else "save it again with `signatures=`, or with model.export()",
        )
    specs = dict(sorted(loaded.signatures[name].structured_input_signature[1].items()))

    def call(tensors: list[Any]) -> Any:  # holds `loaded`, without which its variables are freed
        outputs = loaded.signatures[name](**{key: tensors[index] for index, key in enumerate(specs)})
        return dict(sorted(outputs.items()))

    return Function(call, {plain(key): spec for key, spec in specs.items()})


def from_frozen_graph(request: dict[str, Any]) -> Function:
    definition = tf.compat.v1.GraphDef()
    with open(request["model"], "rb") as file:
        definition.ParseFromString(file.read())
    nodes = {node.name: node for node in definition.node}
    if any(node.op in ("VariableV2", "VarHandleOp") for node in nodes.values()):
        raise UsageError(
            f"{request['origin']} has variables, so it is not frozen", fix="freeze it, or name a SavedModel"
        )
    fed = {_node(name) for node in nodes.values() for name in node.input}
    outputs = request["outputs"] or [name for name in nodes if name not in fed and nodes[name].op not in _NO_RESULT]
    for name in outputs:
        if _node(name) not in nodes:
            raise UsageError(
                f"the graph has no node '{name}'{did_you_mean(name, nodes)}", fix="correct `source.outputs`"
            )
    if not outputs:
        raise UsageError(f"{request['origin']} has no node that looks like an output", fix="give `source.outputs`")
    needed = tf.compat.v1.graph_util.extract_sub_graph(definition, [_node(name) for name in outputs])
    inputs = [node.name for node in needed.node if node.op == "Placeholder"]
    imported = tf.compat.v1.wrap_function(lambda: tf.compat.v1.import_graph_def(needed, name=""), [])

    def tensors(names: list[str]) -> list[Any]:
        return [imported.graph.get_tensor_by_name(name if ":" in name else f"{name}:0") for name in names]

    function = imported.prune(tensors(inputs), tensors(outputs))
    specs = {plain(tensor.name): tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in tensors(inputs)}
    channels = {plain(tensor.name): count for tensor in tensors(inputs) if (count := _channels(tensor))}
    return Function(lambda given: {plain(outputs[i]): x for i, x in enumerate(function(*given))}, specs, {}, channels)


def _channels(tensor: Any) -> int | None:
    """What the first convolution that reads it takes."""
    for reader in tensor.consumers():
        if reader.type in ("Conv2D", "DepthwiseConv2dNative") and reader.inputs[1].shape.rank:
            return reader.inputs[1].shape[2] or None
        if reader.type in _KEEP_CHANNELS and (count := _channels(reader.outputs[0])):
            return count
    return None


def _node(tensor: str) -> str:
    return tensor.lstrip("^").split(":")[0]
