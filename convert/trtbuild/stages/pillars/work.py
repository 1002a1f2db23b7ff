"""The work of the stage `pillars`."""

from pathlib import Path

from ...graph import files, types
from ...graph.outline import Outline
from ...passes.lidar.front_end import take_pillars
from ...sources.exported import MODEL
from . import PillarsInputs


def run(inputs: PillarsInputs, folder: Path) -> Outline:
    graph = files.load(inputs.model.path)
    take_pillars(graph)
    files.save(graph, folder / MODEL)
    return types.describe(folder / MODEL)
