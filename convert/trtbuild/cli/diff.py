from typing import Annotated

import typer

from ..board.commands.output import print_json, print_table, say
from ..bundle.diff import diff, show
from .options import JsonOption

_HELP = "A bundle, an engine file, a preset or a target file."


def command(
    a: Annotated[str, typer.Argument(metavar="A", help=_HELP)],
    b: Annotated[str, typer.Argument(metavar="B", help=_HELP)],
    as_json: JsonOption = False,
) -> None:
    """Show what differs between two bundles, or between a bundle and a target."""
    differences = diff(a, b)
    if as_json:
        print_json({"a": a, "b": b, "differences": [difference._asdict() for difference in differences]})
    elif differences:
        say(f"A: {a}\nB: {b}")
        for key, first, second in differences:
            say(key)
            print_table([("A", show(first)), ("B", show(second))], "  ")
    else:
        say("no differences in what they record")
