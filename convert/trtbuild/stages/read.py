"""Reads a user's ONNX file where it lies."""

from pathlib import Path

from ..graph.outline import Outline, outline
from .records import ReadInputs


def run(inputs: ReadInputs, folder: Path) -> Outline:
    if inputs.data_sizes is None and (found := outline(inputs.path)):
        return found
    from ..graph.types import describe  # importing ONNX takes a third of a short build

    return describe(inputs.path, has_its_data=inputs.data_sizes is not None)
