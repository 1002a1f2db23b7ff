"""Copies or fetches a plugin's project, so that a board needs neither git nor a network."""

from pathlib import Path

from ..board.toolchain.sources import stage_sources
from .records import PluginSourceInputs


def run(inputs: PluginSourceInputs, folder: Path) -> None:
    stage_sources(inputs.spec, str(folder), inputs.offline)
