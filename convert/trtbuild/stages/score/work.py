"""The work of the stage `score`."""

from pathlib import Path

from ...accuracy.records import Score
from ...accuracy.scoring import score
from ...graph import files
from ...graph.session import Session
from ..assembly import reference_graph
from ..network import Model
from . import ScoreInputs


def run(inputs: ScoreInputs, folder: Path) -> Score:
    model = inputs.model
    if isinstance(model, Model):
        session = Session(files.load(model.path), keeps=False)
    else:
        session = Session(reference_graph(model), fast=not model.model.quantized, keeps=False)
    return score(inputs.labelled_data, session.run).save(folder)
