"""What the edit stage does when it really runs."""

import functools
from collections.abc import Mapping
from pathlib import Path

import onnx_graphsurgeon as gs

from ..graph import files, types
from ..passes import interface
from ..passes.fixed_nms import rewrite_nms
from ..passes.fold_constants import fold_constants
from ..passes.free_batch import free_batch
from ..passes.lower import lower
from ..passes.user import run_user_pass
from ..sources.exported import MODEL
from ..store.cache import Json
from .context import Context
from .export import Export
from .model import describe


def edit_model(context: Context, export: Export, scripts: Mapping[str, Path], folder: Path) -> Json:
    """Writes a model to `folder` only if it had to change."""
    recipe, mistake = context.recipe, context.loaded.mistake
    graph = files.load(export.model.path)
    names = {tensor.name: tensor.name for tensor in [*graph.inputs, *graph.outputs]}
    steps = [(index, step) for index, step in enumerate(recipe.passes) if not step.plugin]
    if not (lower(graph, ["Erfc"]) or recipe.inputs or recipe.outputs or steps):
        return {"names": names, "image": {}}

    dropped = [tensor.name for tensor in graph.outputs if recipe.outputs and tensor.name not in recipe.outputs]
    only_renames = recipe.outputs.keys() <= names.keys()
    warnings = [f"`outputs` does not list {', '.join(dropped)}, so the engine will not have that"] * bool(
        dropped and only_renames
    )
    if recipe.inputs or recipe.outputs:
        interface.cut(graph, recipe.inputs, recipe.outputs, mistake)
    for index, step in steps:
        context.progress(step.use or str(step.run))
        if step.run:
            graph = run_user_pass(graph, scripts[step.run], step.run.rpartition(":")[2])
        elif step.use == "fixed_nms":
            padded = _downstream(graph, rewrite_nms(graph, functools.partial(mistake, ("passes", index))))
            names = {name: name for name in names if name not in padded}
        else:
            (fold_constants if step.use == "fold_constants" else free_batch)(graph)
    types.infer(graph)
    was_bytes = any(tensor.dtype == "uint8" for tensor in graph.inputs)
    renamed = interface.adapt(graph, recipe.inputs, recipe.outputs, mistake)
    files.save(graph, folder / MODEL)
    export.model.require_unchanged()
    there = graph.tensors()
    return {
        "names": {name: renamed.get(name, name) for name in names if renamed.get(name, name) in there},
        "image": {"scale": 1.0} if was_bytes else {},
        "warnings": warnings,
        **describe(folder / MODEL),
    }


def _downstream(graph: gs.Graph, names: list[str]) -> set[str]:
    found = set(names)
    for node in graph.nodes:
        if any(x.name in found for x in node.inputs):
            found.update(y.name for y in node.outputs)
    return found
