"""Measures the range of each tensor that gets quantized, for INT8 and FP8."""

from pathlib import Path

from ..quantize.calibration import calibrate
from ..quantize.pairs import quantizable
from .assembly import reference_graph
from .records import CalibrateInputs


def run(inputs: CalibrateInputs, folder: Path) -> dict[str, float]:
    graph = reference_graph(inputs.network)
    names = list(dict.fromkeys(node.inputs[0].name for node in quantizable(graph, "int8", [])))
    return calibrate(graph, names, inputs.calibration_samples.feeds(0), inputs.method)
