"""The work of the stage `plugins`."""

import functools
from pathlib import Path

from ...board.job.libraries import compile_entry
from ...board.toolchain.spec import Plugin
from ...store.journal import note_read, progress, warn
from . import PluginsInputs


def run(inputs: PluginsInputs, folder: Path) -> list[Plugin]:
    return compile_entry(inputs.entry, inputs.target, str(folder), _report, functools.partial(note_read, is_fixed=True))


def _report(text: str) -> None:
    (warn if text.startswith("warning: ") else progress)(text.removeprefix("warning: "))
