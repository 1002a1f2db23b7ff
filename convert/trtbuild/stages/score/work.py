"""The work of the stage `score`."""

from pathlib import Path

from ...accuracy.records import Score
from ...accuracy.scoring import score
from ...graph import files
from ...graph.session import Runner, Session
from ..network import Model
from ..reference import open_reference
from . import ScoreInputs


def run(inputs: ScoreInputs, folder: Path) -> Score:
    model = inputs.model
    session: Runner
    if isinstance(model, Model):
        session = Session(files.load(model.path), keeps=False)
    else:
        session = open_reference(model, fast=True)
    return score(inputs.labelled_data, session.run).save(folder)
