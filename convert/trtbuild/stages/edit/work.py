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
from ...passes.values import set_values
from ...sources.exported import MODEL
from ...store.journal import progress, warn
from . import GIVEN, Amended, EditInputs, EditResult
from .state import add_state, outputs_to_cut, with_moved


def run(edits: EditInputs, folder: Path) -> EditResult:
    graph = files.load(edits.model.path)
    tracers = [Tracer(graph)]  # from the exported model, and then from the amended one
    is_asked = edits.inputs or edits.outputs or edits.passes or edits.state
    if not (inline_functions(graph) | bool(lower(graph, NOT_IN_ONNX)) or is_asked):
        return EditResult(None, None, {})
    kept = outputs_to_cut(graph, edits)
    dropped = [tensor.name for tensor in graph.outputs if kept and tensor.name not in kept]
    if dropped and edits.outputs.keys() <= {tensor.name for tensor in graph.outputs}:  # it only renames
        warn(f"`outputs` does not list {', '.join(dropped)}, so the engine will not have that")
    is_cut_inside = not edits.inputs.keys() <= {tensor.name for tensor in graph.inputs}
    if edits.inputs or edits.outputs:
        interface.cut(graph, edits.inputs, kept)
    has_values = set_values(graph, edits.inputs)

    def amend() -> None:
        types.infer(graph)
        files.save(graph, folder / GIVEN)
        tracers.append(Tracer(graph))

    last_change = max((index for index, step in edits.passes.items() if step.changes_answers), default=None)
    if (is_cut_inside or has_values) and edits.passes and last_change is None:
        amend()
    with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
        for index, step in edits.passes.items():
            progress(step.use or str(step.run))
            before = list(graph.outputs)
            if step.run:
                function = step.run.rpartition(":")[2]
                graph, renamed = run_user_pass(
                    graph, edits.your_passes[index].path, function, Path(scratch, str(index))
                )
                for tracer in tracers:
                    tracer.after_pass(before, graph, renamed)
            elif step.use == "fixed_nms":
                tracers[-1].after_nms(
                    before, graph, rewrite_nms(graph, ("passes", index), step.candidates, step.rounds)
                )
            else:
                (fold_constants if step.use == "fold_constants" else free_batch)(graph)
            if index == last_change:
                amend()
        types.infer(graph)
        image = {"scale": 1.0} if any(tensor.dtype == "uint8" for tensor in graph.inputs) else {}
        ends = [tensor.name for tensor in graph.outputs]
        inner = interface.adapt(graph, edits.inputs, edits.outputs)
        lineages = [tracer.finish(graph, ends, inner, edits.outputs) for tracer in tracers]
        wiring = add_state(graph, edits)
        lineages = [with_moved(lineage, wiring.moved) for lineage in lineages]
        files.save(graph, folder / MODEL)
    amended = Amended(types.describe(folder / GIVEN), lineages[0].inputs) if len(tracers) > 1 else None
    return EditResult(types.describe(folder / MODEL), lineages[-1], image, amended, wiring.pairs)
