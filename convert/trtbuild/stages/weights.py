"""Seeded weights for a Darknet network whose own cannot be had."""

from pathlib import Path

from ..sources.darknet import write_untrained
from .records import UNTRAINED, WeightsInputs


def run(inputs: WeightsInputs, folder: Path) -> None:
    write_untrained(inputs.source, inputs.cfg.path, folder / UNTRAINED)
