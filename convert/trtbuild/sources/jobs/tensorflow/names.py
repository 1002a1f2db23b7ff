"""Stable tensor names: `img`, whether TensorFlow says `img`, `img:0` or `serving_default_img:0`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any


def plain(name: str) -> str:
    return re.sub(r"^serving_default_|:0$", "", name)


def rename(graph: Any, names: dict[str, str]) -> None:
    """Renames tensors of an ONNX graph. An inner tensor that has one of the new names makes way."""
    used = {name for each in _graphs(graph) for name in _defined(each)}
    changes = dict(names)
    for name in (set(names.values()) & used) - names.keys():
        changes[name] = name
        while changes[name] in used or changes[name] in names.values():
            changes[name] += "_"
        used.add(changes[name])
    for each in _graphs(graph):
        for value in [*each.input, *each.output, *each.value_info, *each.initializer]:
            value.name = changes.get(value.name, value.name)
        for node in each.node:
            node.input[:] = [changes.get(name, name) for name in node.input]
            node.output[:] = [changes.get(name, name) for name in node.output]


def renumber(graph: Any) -> None:
    """tf2onnx names constants and unknown sizes in an order that varies, so that two exports would differ."""
    constants = {value.name for each in _graphs(graph) for value in each.initializer}
    uses = Counter(name for each in _graphs(graph) for node in each.node for name in node.input)
    numbered = [name for name in uses if name in constants and (uses[name] > 1 or re.search(r"__\d+$", name))]
    rename(graph, {name: f"constant__{number}" for number, name in enumerate(numbered)})
    unknown: dict[str, str] = {}
    for each in _graphs(graph):
        each.initializer.sort(key=lambda value: value.name)
        each.value_info.sort(key=lambda value: value.name)
        for value in [*each.input, *each.output, *each.value_info]:
            for dimension in value.type.tensor_type.shape.dim:
                if dimension.dim_param.startswith("unk__"):
                    dimension.dim_param = unknown.setdefault(dimension.dim_param, f"unk__{len(unknown)}")


def _defined(graph: Any) -> list[str]:
    given = [value.name for value in [*graph.input, *graph.initializer]]
    return given + [name for node in graph.node for name in node.output]


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)
