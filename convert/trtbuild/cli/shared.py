"""Gives Typer the commands that the zipapp has too."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ..board.commands.options import Option, options_of

Command = Callable[..., None]


def for_typer(shared: Command, run: Command | None = None) -> Command:
    """`run` is called in place of `shared`. It declares the options that only the host has, and takes the rest."""

    def command(**values: Any) -> None:
        (run or shared)(**values)

    parameters = [_parameter(name, option) for name, option in options_of(shared).items()]
    if run:
        parameters += [each for each in inspect.signature(run).parameters.values() if each.kind is each.KEYWORD_ONLY]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__doc__ = (run or shared).__doc__
    return command


def _parameter(name: str, option: Option) -> inspect.Parameter:
    settings: dict[str, Any] = {"metavar": option.metavar, "help": option.help, "show_default": False}
    declared = typer.Option(*option.flags, **settings) if option.flags else typer.Argument(**settings)
    kind = bool if option.metavar is None else list[str] if option.many else str
    default = inspect.Parameter.empty if option.required else False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )
