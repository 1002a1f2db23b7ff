"""The recipe's `state`, applied to the model after all its other edits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ...graph import files, types
from ...graph.lineage import Lineage
from ...passes.state.wiring import Wiring, require_names, wire
from ...recipe.graph import Output
from ...recipe.mistake import Mistake
from ...recipe.shape_ranges import shape_points
from . import EditInputs


def outputs_to_cut(graph: gs.Graph, edits: EditInputs) -> dict[str, Output]:
    """What feeds a state has to outlive the cut, also where `outputs` does not list it."""
    computed = {y.name for node in graph.nodes for y in node.outputs}
    sources = [state.source for state in edits.state.values() if edits.outputs and state.source in computed]
    return edits.outputs | {name: Output() for name in sources if name not in edits.outputs}


def add_state(graph: gs.Graph, edits: EditInputs) -> Wiring:
    if not edits.state:
        return Wiring()
    renamed = {name: each.name for name, each in (edits.inputs | edits.outputs).items() if each.name}
    states = {
        renamed.get(name, name): state.model_copy(
            update={"source": renamed.get(state.source, state.source), "first": _first_value(name, edits)}
        )
        for name, state in edits.state.items()
    }
    require_names(graph, states)
    inputs = types.signature(files.to_skeleton(graph)[0])[0]
    fed = [x for x in inputs if x["name"] not in states or states[x["name"]].into]
    listed = next((profile.shapes for profile in edits.profiles.values()), {})
    stated = {name: listed[name].opt for name in states if name in listed}
    asked = [renamed.get(name, name) for name in edits.outputs]
    return wire(graph, states, shape_points(edits.profiles, fed), stated, asked)


def with_moved(lineage: Lineage, moved: Mapping[str, str]) -> Lineage:
    inputs = {own: moved.get(name, name) for own, name in lineage.inputs.items()}
    return replace(lineage, inputs=inputs, values={own: moved.get(name, name) for own, name in lineage.values.items()})


def _first_value(name: str, edits: EditInputs) -> Any:
    if name not in edits.first_values:
        return edits.state[name].first
    path = edits.first_values[name].path
    try:
        values = np.load(path)
    except (ValueError, EOFError, OSError, MemoryError):
        values = None
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        raise Mistake(("state", name, "first"), f"{path} holds no array of numbers; save one with numpy.save")
    return values
