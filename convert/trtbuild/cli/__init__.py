"""The `build-engine` command. Command `NAME` is the function `command` of the module `NAME`, here or on a board."""

import gc
import importlib
import os
import sys
from typing import NoReturn

import typer

from ..board import __version__
from ..board.base.errors import UsageError
from ..board.base.text import did_you_mean
from ..board.commands.output import as_command
from .shared import for_typer

COMMANDS = (
    "build",
    "onnx",
    "plugins",
    "init",
    "inspect",
    "verify",
    "check",
    "run",
    "bench",
    "diff",
    "report",
    "package",
    "deploy",
    "targets",
    "probe",
    "doctor",
    "keygen",
    "sign",
    "cache",
    "schema",
)
_SHARED = ("inspect", "verify", "targets", "probe")
_HELP = (
    "From a YAML recipe to verified TensorRT engines. `build-engine RECIPE` is short for `build-engine build RECIPE`."
)


def _make_app(names: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=_HELP, context_settings={"help_option_names": ["-h", "--help"]})(lambda: None)
    gc.disable()  # imports make no garbage, and searching them for it is much of an unchanged rebuild's time
    for name in names:
        home = "..board.commands" if name in _SHARED else __name__
        command = importlib.import_module(f"{home}.{name}", __name__).command
        app.command(name)(for_typer(command) if name in _SHARED else command)
    gc.freeze()
    gc.enable()
    return app


def _dispatch(arguments: list[str]) -> None:
    first = arguments[0] if arguments else "--help"
    if first == "--version":
        print(f"build-engine {__version__}")
    elif first in ("-h", "--help"):
        _make_app(COMMANDS)([first], prog_name="build-engine")
    elif first in COMMANDS:  # importing only the one command keeps start-up short
        _make_app((first,))(arguments, prog_name="build-engine")
    elif first.isalpha() and not os.path.exists(first):
        raise UsageError(
            f"'{first}' is neither a command nor a recipe file{did_you_mean(first, COMMANDS)}",
            [("commands", ", ".join(COMMANDS))],
        )
    else:
        _dispatch(["build", *arguments])


def main(arguments: list[str] | None = None) -> NoReturn:
    with as_command():
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    sys.exit(0)
