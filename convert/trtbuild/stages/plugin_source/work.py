"""The work of the stage `plugin-source`."""

from pathlib import Path

from ...board.toolchain.sources import stage_sources
from . import PluginSourceInputs


def run(inputs: PluginSourceInputs, folder: Path) -> None:
    stage_sources(inputs.spec, str(folder), inputs.offline)
