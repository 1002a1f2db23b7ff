"""The `build-engine` command."""

import gc
import importlib
import os
import sys
from collections.abc import Iterable
from typing import NoReturn

import typer

from ..board import __version__
from ..board.base.errors import UsageError
from ..board.base.system import require_supported_system
from ..board.base.text import did_you_mean
from ..board.commands.output import as_command
from .shared import for_typer

# The module here that has each one's `NAME_command`. None: it is `command` of `board.commands.NAME`, as on a board.
COMMANDS = {
    "build": "build",
    "onnx": "recipes",
    "plugins": "recipes",
    "init": "recipes",
    "inspect": None,
    "verify": None,
    "check": "boards",
    "eval": "evaluate",
    "compare": "compare",
    "run": "running",
    "bench": None,
    "diff": "bundles",
    "report": "exports",
    "package": "exports",
    "deploy": "boards",
    "runtime": None,
    "targets": None,
    "probe": None,
    "doctor": "boards",
    "keygen": "bundles",
    "sign": "bundles",
    "cache": "cache",
    "schema": "recipes",
}
_HELP = (
    "From a YAML recipe to verified TensorRT engines. `build-engine RECIPE` is short for `build-engine build RECIPE`."
)


def _make_app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=_HELP, context_settings={"help_option_names": ["-h", "--help"]})(lambda: None)
    gc.disable()  # imports make no garbage, and searching them for it is much of an unchanged rebuild's time
    for name in names:
        if family := COMMANDS[name]:
            command = getattr(importlib.import_module(f".{family}", __name__), f"{name}_command")
        else:
            command = for_typer(importlib.import_module(f"..board.commands.{name}", __name__).command)
        app.command(name)(command)
    gc.freeze()
    gc.enable()
    return app


def _dispatch(arguments: list[str]) -> None:
    first = arguments[0] if arguments else "--help"
    if first == "--version":
        print(f"build-engine {__version__}")
        return
    require_supported_system()
    if first in ("-h", "--help"):
        _make_app(COMMANDS)([first], prog_name="build-engine")
    elif first in COMMANDS:  # importing only its family keeps start-up short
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
