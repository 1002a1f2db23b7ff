from pathlib import Path
from typing import Annotated

import typer

from ..board.commands.output import print_json, print_table
from ..bundle.signing import generate_keys
from .options import JsonOption


def command(
    name: Annotated[Path, typer.Argument(help="Writes NAME.key and NAME.pub.")] = Path("build-engine"),
    as_json: JsonOption = False,
) -> None:
    """Make a key pair for signing bundles. Never replaces a file."""
    private, public = generate_keys(name)
    if as_json:
        print_json({"private_key": str(private), "public_key": str(public)})
    else:
        print_table(
            [(str(private), "private: for `sign --key`; keep it secret"), (str(public), "public: for `verify --key`")]
        )
