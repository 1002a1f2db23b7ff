"""How a shared command declares its arguments: as its parameters' defaults, which argparse and Typer both read."""

import inspect
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple


class Option(NamedTuple):
    flags: Tuple[str, ...]  # none for an argument
    metavar: Optional[str]  # None for a switch
    help: str
    many: bool = False
    required: bool = False


def argument(metavar: str, help: str, *, required: bool = True) -> Any:
    """A metavar that ends in `...` gives a list."""
    return Option((), metavar, help, metavar.endswith("..."), required)


def option(flags: str, metavar: str, help: str, *, many: bool = False) -> Any:
    """Gives None if it is absent."""
    return Option(tuple(flags.split()), metavar, help, many)


def switch(flag: str, help: str) -> Any:
    return Option((flag,), None, help)


def options_of(command: Callable[..., None]) -> Dict[str, Option]:
    parameters = inspect.signature(command).parameters.items()
    return {name: parameter.default for name, parameter in parameters if isinstance(parameter.default, Option)}


JSON = switch("--json", "Print one JSON object per input, a line each.")
STRICT = switch("--strict", "Exit with 3 if any check was skipped.")
VERBOSE = switch("--verbose", "Also log what each stage is doing.")
