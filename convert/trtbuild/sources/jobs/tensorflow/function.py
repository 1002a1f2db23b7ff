"""Runs and exports whatever can be called on named tensors."""

# mypy: disable-error-code="import-not-found, import-untyped"
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import onnx
import tensorflow as tf

from ....board.base.errors import Error, UsageError
from ....board.base.text import did_you_mean
from ..original import OPSET, Original, explained, named_leaves
from .names import rename, renumber

EXPORT_FIX = "change `source.opset`, or replace the operation in the model"


@dataclass
class Function:
    call: Callable[[list[Any]], Any]  # takes the inputs in order
    inputs: dict[str, Any]  # a TensorSpec by name
    source_metadata: dict[str, Any] = field(default_factory=dict)
    channels: dict[str, int] = field(default_factory=dict)  # of inputs with no shape, where their first layer tells


def sizes(shape: list[int | str]) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in shape]


def as_original(function: Function, request: dict[str, Any]) -> Original:
    specs = _narrowed(function, request["inputs"])
    names = list(specs)

    def call(tensors: list[Any]) -> dict[str, Any]:
        return named_leaves(function.call(tensors), tf.is_tensor, names)

    def run(feed: dict[str, Any]) -> dict[str, Any]:
        return {name: value.numpy() for name, value in call([tf.constant(feed[name]) for name in names]).items()}

    def export(path: str) -> list[str]:
        import tf2onnx

        results: list[str] = []

        def traced(*tensors: Any) -> list[Any]:
            outputs = call(list(tensors))
            results[:] = outputs
            return [tf.identity(value) for value in outputs.values()]

        with explained("tf2onnx cannot export the model", EXPORT_FIX, Error):
            concrete = tf.function(traced).get_concrete_function(
                *(tf.TensorSpec(spec.shape, spec.dtype) for spec in specs.values())
            )
            # After the real inputs come the constants that it captured, which `convert.from_function` takes for more.
            inputs = [tensor.name for tensor in concrete.inputs[: len(names)]]
            outputs = [tensor.name for tensor in concrete.outputs]
            frozen = tf2onnx.tf_loader.from_function(concrete, inputs, outputs)
            model, _ = tf2onnx.convert.from_graph_def(
                frozen, input_names=inputs, output_names=outputs, opset=request["opset"] or OPSET
            )
        public = [*names, *results]
        rename(model.graph, {name: public[index] for index, name in enumerate([*inputs, *outputs])})
        renumber(model.graph)
        onnx.save(model, path)
        return []

    return Original(run, export, function.source_metadata)


def _narrowed(function: Function, given: dict[str, Any]) -> dict[str, Any]:
    specs = function.inputs
    result = dict(function.inputs)
    for name, wanted in given.items():
        if name not in specs:
            raise UsageError(
                f"the model has no input '{name}'{did_you_mean(name, specs)}",
                [("inputs", ", ".join(specs))],
                "correct `source.inputs`",
            )
        own = specs[name]
        spec = tf.TensorSpec(sizes(wanted["shape"]), wanted["dtype"] or own.dtype)
        if not own.is_compatible_with(spec):
            raise UsageError(
                f"`source.inputs` does not fit the input '{name}'",
                [("model", f"{own.dtype.name} {own.shape}"), ("recipe", f"{spec.dtype.name} {spec.shape}")],
                "give sizes only where the model leaves them open",
            )
        result[name] = spec
    for name, spec in result.items():
        if spec.shape.rank is None:
            fix = f"add to `source`, say, inputs: {{{name}: [N, 224, 224, {function.channels.get(name, 3)}]}}"
            raise UsageError(f"the model does not say what shape '{name}' has", fix=fix)
        if not (spec.dtype.is_floating or spec.dtype.is_integer or spec.dtype.is_bool):
            fix = "save the model with a signature that takes numbers; parse and decode outside it"
            raise UsageError(f"the input '{name}' is a {spec.dtype.name}, which no engine takes", fix=fix)
    return result
