"""PyTorch's two ONNX exporters."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import inspect
import warnings
from typing import Any

import onnx
import torch

from ....board.base.errors import Error, UsageError
from ....store.user_code import is_installed
from ..original import OPSET, explained

_DYNAMO_OPSET = 18  # the oldest that it writes without converting


def export(
    model: Any,
    examples: tuple[Any, ...],
    dynamic: dict[str, dict[int, str]],
    outputs: list[str],
    path: str,
    request: dict[str, Any],
) -> list[str]:
    """`dynamic` has every input, in order, with the names of its dynamic axes."""
    exporter = request.get("exporter") or "torchscript"
    scripted = isinstance(model.model, torch.jit.ScriptModule)
    if scripted and exporter == "dynamo":
        raise UsageError("the dynamo exporter does not read TorchScript", fix="remove `source.exporter`")
    other = "dynamo" if exporter == "torchscript" else "torchscript"
    switch = f"try `source.exporter: {other}`, or " if "exporter" in request and not scripted else ""
    fix = f"{switch}change `source.opset`, or replace the operation in the model"
    with explained(f"the {exporter} exporter cannot export the model", fix, Error), torch.no_grad():
        if exporter == "dynamo":
            shapes = (tuple(axes or None for axes in dynamic.values()),) if any(dynamic.values()) else None
            with_dynamo(model, examples, list(dynamic), outputs, path, request["opset"], dynamic_shapes=shapes)
            notes = []
        else:
            notes = _by_tracing(model, examples, dynamic, outputs, path, request["opset"], scripted)
    _require_inputs(path, dynamic)
    return notes


def with_dynamo(
    model: Any, examples: Any, inputs: list[str], outputs: list[str], path: str, opset: int | None, **more: Any
) -> None:
    names = {"input_names": inputs, "output_names": outputs}
    torch.onnx.export(
        model, examples, path, dynamo=True, opset_version=opset or _DYNAMO_OPSET, verbose=False, **names, **more
    )


def _by_tracing(
    model: Any, examples: Any, dynamic: Any, outputs: list[str], path: str, opset: int | None, scripted: bool
) -> list[str]:
    chosen = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", torch.jit.TracerWarning)
        if scripted:  # the exporter's own tracer cannot call into a script
            model = torch.jit.trace(model, examples, check_trace=False, strict=False)
        names = {"input_names": list(dynamic), "output_names": outputs, "dynamic_axes": dynamic}
        torch.onnx.export(model, examples, path, opset_version=opset or OPSET, **names, **chosen)
    places = [
        f"{each.filename}:{each.lineno}"
        for each in caught
        if str(each.message).startswith(("Converting a tensor", "Using len", "Iterating over"))
        and not is_installed(each.filename)
    ]
    return [
        f"{place} turns a tensor into a Python value, which the export fixes at that of its example; if it can "
        "differ between inputs, the engine will be wrong: use tensor operations, or `source.exporter: dynamo`"
        for place in dict.fromkeys(places)
    ]


def _require_inputs(path: str, dynamic: dict[str, dict[int, str]]) -> None:
    graph = onnx.load(path, load_external_data=False).graph
    found = {value.name: value.type.tensor_type.shape.dim for value in graph.input}
    for name, axes in dynamic.items():
        if name not in found:
            raise UsageError(
                f"the exported model does not use the input '{name}'",
                fix="remove it from `source.inputs`; if the model reads it as a Python value, use tensor operations",
            )
        for axis, label in axes.items():
            if found[name][axis].dim_value:
                raise UsageError(
                    f"the model fixes the size '{label}' of '{name}' at {found[name][axis].dim_value}",
                    fix="write that number in `source.inputs`; for the batch, also set `source.dynamic_batch: false`",
                )
