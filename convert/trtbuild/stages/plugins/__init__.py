"""Compiles and audits the libraries of one of the recipe's plugins."""

from dataclasses import dataclass, field

from ...board.base.json_types import Json
from ...board.job.request import PluginEntry
from ...board.targets import Target
from ...board.toolchain.spec import Plugin
from .. import Inputs


@dataclass(frozen=True)
class PluginsInputs(Inputs[list[Plugin]]):
    stage = "plugins"

    plugins: Json  # all of `entry` and `target` that shapes the libraries, with no path of this machine
    entry: PluginEntry = field(compare=False)
    target: Target = field(compare=False)
