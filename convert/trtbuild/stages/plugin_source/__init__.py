"""Copies or fetches a plugin's project, so that a board needs neither git nor a network."""

from dataclasses import dataclass, field

from ...board.toolchain.spec import PluginSpec
from .. import Inputs


@dataclass(frozen=True)
class PluginSourceInputs(Inputs[None]):
    stage = "plugin-source"

    source: str  # the digest of the project that `spec` names
    spec: PluginSpec = field(compare=False)
    offline: bool = field(compare=False)
