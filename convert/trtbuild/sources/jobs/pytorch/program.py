"""A .pt2 file: a program from torch.export, which brings its own inputs and dynamic sizes."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

from typing import Any

import torch
from torch.utils import _pytree as pytree

from ....board.base.errors import Error, UsageError
from ..original import Original, explained, named_leaves, refuse
from .exporters import with_dynamo
from .module import as_arrays


def load(request: dict[str, Any]) -> Original:
    refuse(request, "a .pt2 file, which fixes its own", "weights", "arguments", "inputs")
    if request["exporter"] == "torchscript":
        raise UsageError("the torchscript exporter does not read a .pt2 file", fix="remove `source.exporter`")
    with open(request["model"], "rb") as file:
        program = torch.export.load(file)
    examples, layout = pytree.tree_flatten(program.example_inputs)
    places = [index for index, example in enumerate(examples) if torch.is_tensor(example)]
    names = [program.graph_signature.user_inputs[index] for index in places]
    module = program.module()

    def call(leaves: list[Any]) -> dict[str, Any]:
        arguments, keywords = pytree.tree_unflatten(leaves, layout)
        with torch.no_grad():
            return named_leaves(module(*arguments, **keywords), torch.is_tensor, names)

    def run(feed: dict[str, Any]) -> dict[str, Any]:
        given = {places[index]: torch.from_numpy(feed[name]) for index, name in enumerate(names)}
        return as_arrays(call([given.get(index, example) for index, example in enumerate(examples)]))

    def export(path: str) -> list[str]:
        with explained("the dynamo exporter cannot export the program", "replace the operation in the model", Error):
            with_dynamo(program, (), names, list(call(examples)), path, request["opset"])
        return []

    return Original(run, export)
