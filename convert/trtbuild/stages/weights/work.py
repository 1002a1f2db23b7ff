"""The work of the stage `weights`."""

from pathlib import Path

from ...sources.darknet import write_untrained
from . import UNTRAINED, WeightsInputs


def run(inputs: WeightsInputs, folder: Path) -> None:
    write_untrained(inputs.source, inputs.cfg.path, folder / UNTRAINED)
