"""The work of the stage `graph`."""

from pathlib import Path

from ...board.base.text import some
from ...graph import files, types
from ...sources.exported import MODEL
from ...store.journal import progress, warn
from ..assembly import final_graph
from . import GraphInputs, GraphResult


def run(inputs: GraphInputs, folder: Path) -> GraphResult:
    graph, decisions = final_graph(inputs)
    progress("writing the model")
    files.save(graph, folder / MODEL)
    if kept := decisions.get("kept_fp32"):
        warn(f"these nodes stay in FP32, as their values do not fit FP16: {some(kept, 6)}")
    return GraphResult(types.describe(folder / MODEL), {**decisions, "camera": inputs.network.camera})
