"""The work of the stage `strip`."""

from pathlib import Path

from ...graph.annotations import copy_without_annotations
from . import STRIPPED, StripInputs


def run(inputs: StripInputs, folder: Path) -> None:
    copy_without_annotations(inputs.model.path, folder / STRIPPED)
