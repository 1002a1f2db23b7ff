"""A TensorFlow Lite model."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import importlib
import importlib.util
from typing import Any

import onnx

from ....board.base.errors import Error, UsageError
from ..original import OPSET, Original, explained, refuse
from .function import EXPORT_FIX
from .names import plain, rename

_LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def load(request: dict[str, Any]) -> Original:
    refuse(request, "a TensorFlow Lite model, which fixes its own", "inputs")
    has_litert = importlib.util.find_spec("ai_edge_litert")
    runtime = importlib.import_module(
        "ai_edge_litert.interpreter" if has_litert else "tensorflow.lite.python.interpreter"
    )
    # The default delegate cannot follow every change of batch size.
    resolver = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = runtime.Interpreter(model_path=request["model"], experimental_op_resolver_type=resolver)
    inputs, outputs = _named_tensors(interpreter)

    def run(feed: dict[str, Any]) -> dict[str, Any]:
        for name, tensor in inputs.items():
            interpreter.resize_tensor_input(tensor["index"], feed[name].shape)
        interpreter.allocate_tensors()
        for name, tensor in inputs.items():
            interpreter.set_tensor(tensor["index"], feed[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(tensor["index"]) for name, tensor in outputs.items()}

    def export(path: str) -> list[str]:
        import tf2onnx

        names = {tensor["name"]: name for name, tensor in [*inputs.items(), *outputs.items()]}
        with explained("tf2onnx cannot export the model", EXPORT_FIX, Error):
            model, _ = tf2onnx.convert.from_tflite(request["model"], opset=request["opset"] or OPSET)
        rename(model.graph, names)
        onnx.save(model, path)
        return []

    # Weights alone may be stored as whole numbers, so it is the layers' results that tell.
    operators = (operator for operator in interpreter._get_ops_details() if operator["op_name"] in _LAYERS)
    scales = {
        tensor["index"]: tensor["quantization_parameters"]["scales"] for tensor in interpreter.get_tensor_details()
    }
    is_integer = any(len(scales.get(operator["outputs"][0], ())) for operator in operators)
    return Original(run, export, {"is_integer": is_integer})


def _named_tensors(interpreter: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """By the names in the signature, which are those of the SavedModel that it was made from."""
    signatures = interpreter.get_signature_list()
    if len(signatures) > 1:
        raise UsageError(
            f"the model has several signatures: {', '.join(signatures)}",
            fix="convert it again with one, or name its SavedModel and `source.signature`",
        )
    if not signatures:
        found = interpreter.get_input_details(), interpreter.get_output_details()
        return {plain(x["name"]): x for x in found[0]}, {plain(x["name"]): x for x in found[1]}
    runner = interpreter.get_signature_runner()
    inputs = runner.get_input_details()
    outputs = runner.get_output_details()
    return inputs, {f"{name}_out" if name in inputs else name: tensor for name, tensor in outputs.items()}
