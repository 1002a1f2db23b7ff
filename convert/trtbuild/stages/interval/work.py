"""The work of the stage `interval`."""

from dataclasses import replace
from pathlib import Path

from ...metrics import scorecard_file
from ...metrics.changes import Changes
from ...metrics.paired import changes_between
from ...tasks.registry import host_task
from . import IntervalInputs


def run(inputs: IntervalInputs, folder: Path) -> Changes:
    own = host_task({"head": inputs.head}).own_measures()
    cards = [scorecard_file.load(file.path, own) for file in (inputs.source, inputs.final)]
    return changes_between(*(replace(card, figures=card.figures[:1]) for card in cards))
