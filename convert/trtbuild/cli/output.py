"""What every command prints the same way: errors and warnings on stderr, JSON lines and tables on stdout."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from ..board.base.errors import Error

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object per input, a line each.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, err: bool = False) -> None:
    """Prints a line. Names come from other people's files, so they cannot steer the terminal or break encoding."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def print_error(error: Error) -> None:
    say(f"error: {error}", err=True)


def print_warning(text: str) -> None:
    say(f"warning: {text}", err=True)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
