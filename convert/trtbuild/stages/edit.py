"""Applies the recipe's `inputs`, `outputs` and `passes` to the exported model, in FP32."""

import tempfile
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
from ..store.journal import progress, warn
from .records import EditInputs, EditResult


def run(edits: EditInputs, folder: Path) -> EditResult:
    graph = files.load(edits.model.path)
    names = {tensor.name: tensor.name for tensor in [*graph.inputs, *graph.outputs]}
    if not (lower(graph, ["Erfc"]) or edits.inputs or edits.outputs or edits.passes):
        return EditResult(None, names, {})
    dropped = [tensor.name for tensor in graph.outputs if edits.outputs and tensor.name not in edits.outputs]
    if dropped and edits.outputs.keys() <= names.keys():  # it only renames
        warn(f"`outputs` does not list {', '.join(dropped)}, so the engine will not have that")
    if edits.inputs or edits.outputs:
        interface.cut(graph, edits.inputs, edits.outputs)
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        for index, step in edits.passes.items():
            progress(step.use or str(step.run))
            if step.run:
                function = step.run.rpartition(":")[2]
                graph = run_user_pass(graph, edits.your_passes[index].path, function, Path(scratch, str(index)))
            elif step.use == "fixed_nms":
                padded = _downstream(graph, rewrite_nms(graph, ("passes", index)))
                names = {name: name for name in names if name not in padded}
            else:
                (fold_constants if step.use == "fold_constants" else free_batch)(graph)
        types.infer(graph)
        image = {"scale": 1.0} if any(tensor.dtype == "uint8" for tensor in graph.inputs) else {}
        renamed = interface.adapt(graph, edits.inputs, edits.outputs)
        files.save(graph, folder / MODEL)
    there = graph.tensors()
    names = {name: renamed.get(name, name) for name in names if renamed.get(name, name) in there}
    return EditResult(types.describe(folder / MODEL), names, image)


def _downstream(graph: gs.Graph, names: list[str]) -> set[str]:
    found = set(names)
    for node in graph.nodes:
        if any(x.name in found for x in node.inputs):
            found.update(y.name for y in node.outputs)
    return found
