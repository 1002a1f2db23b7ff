"""The work of the stage `read`."""

from pathlib import Path

from ...graph.outline import Outline
from ...graph.types import describe
from . import ReadInputs


def run(inputs: ReadInputs, folder: Path) -> Outline:
    return describe(inputs.path, has_its_data=inputs.data_sizes is not None)
