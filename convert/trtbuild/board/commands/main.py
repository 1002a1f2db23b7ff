"""The zipapp's command line. A board has no Typer, so argparse reads the commands' options."""

import argparse
from typing import Any, Callable, Dict

from .. import __version__
from . import bench, build, check, deploy, inspect, predict, probe, run, runtime, targets, verify
from .options import Option, options_of
from .output import as_command

COMMANDS: Dict[str, Callable[..., None]] = {
    module.__name__.rpartition(".")[2]: module.command
    for module in (build, inspect, verify, check, predict, run, bench, deploy, targets, probe, runtime)
}


def main() -> None:
    parser = argparse.ArgumentParser("build-engine.pyz", description="Builds, checks and deploys engines on a board.")
    parser.add_argument("--version", action="version", version="build-engine " + __version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.required = True
    for name, command in COMMANDS.items():
        inner = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        for parameter, option in options_of(command).items():
            inner.add_argument(*option.flags, dest=parameter, help=option.help, **_settings(option))
    with as_command():
        values = vars(parser.parse_args())
        COMMANDS[values.pop("command")](**values)


def _settings(option: Option) -> Dict[str, Any]:
    if option.metavar is None:
        return {"action": "store_true"}
    if option.flags:
        return {"metavar": option.metavar, "action": "append" if option.many else "store"}
    counts = ("+", "*") if option.many else (None, "?")
    return {"metavar": option.metavar.rstrip("."), "nargs": counts[not option.required]}
