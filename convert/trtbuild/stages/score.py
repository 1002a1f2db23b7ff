"""Scores a model on labelled data, on the CPU, rounding where its engine will."""

from pathlib import Path

from ..accuracy.records import Score
from ..accuracy.scoring import score
from ..graph import files
from ..graph.session import Session
from .assembly import reference_graph
from .network import Model
from .score_records import ScoreInputs


def run(inputs: ScoreInputs, folder: Path) -> Score:
    model = inputs.model
    graph = files.load(model.path) if isinstance(model, Model) else reference_graph(model)
    return score(inputs.labelled_data, Session(graph).run).save(folder)
