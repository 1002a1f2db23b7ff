"""The work of the stage `edit`."""

import tempfile
from pathlib import Path

from ...graph import files, types
from ...passes import interface
from ...passes.fixed_nms import rewrite_nms
from ...passes.fold_constants import fold_constants
from ...passes.free_batch import free_batch
from ...passes.functions import inline_functions
from ...passes.lower import NOT_IN_ONNX, lower
from ...passes.tracing import Tracer
from ...passes.user import run_user_pass
from ...sources.exported import MODEL
from ...store.journal import progress, warn
from . import EditInputs, EditResult


def run(edits: EditInputs, folder: Path) -> EditResult:
    graph = files.load(edits.model.path)
    tracer = Tracer(graph)
    if not (inline_functions(graph) | bool(lower(graph, NOT_IN_ONNX)) or edits.inputs or edits.outputs or edits.passes):
        return EditResult(None, None, {})
    dropped = [tensor.name for tensor in graph.outputs if edits.outputs and tensor.name not in edits.outputs]
    if dropped and edits.outputs.keys() <= {tensor.name for tensor in graph.outputs}:  # it only renames
        warn(f"`outputs` does not list {', '.join(dropped)}, so the engine will not have that")
    if edits.inputs or edits.outputs:
        interface.cut(graph, edits.inputs, edits.outputs)
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        for index, step in edits.passes.items():
            progress(step.use or str(step.run))
            before = list(graph.outputs)
            if step.run:
                function = step.run.rpartition(":")[2]
                graph, renamed = run_user_pass(
                    graph, edits.your_passes[index].path, function, Path(scratch, str(index))
                )
                tracer.after_pass(before, graph, renamed)
            elif step.use == "fixed_nms":
                tracer.after_nms(before, graph, rewrite_nms(graph, ("passes", index), step.candidates, step.rounds))
            else:
                (fold_constants if step.use == "fold_constants" else free_batch)(graph)
        types.infer(graph)
        image = {"scale": 1.0} if any(tensor.dtype == "uint8" for tensor in graph.inputs) else {}
        ends = [tensor.name for tensor in graph.outputs]
        lineage = tracer.finish(graph, ends, interface.adapt(graph, edits.inputs, edits.outputs), edits.outputs)
        files.save(graph, folder / MODEL)
    return EditResult(types.describe(folder / MODEL), lineage, image)
