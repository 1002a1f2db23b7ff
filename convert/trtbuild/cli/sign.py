import os
from pathlib import Path
from typing import Annotated

import typer

from ..board.base.errors import Error, as_error, worst_exit_code
from ..board.commands.output import print_error, print_json, print_warning, say
from ..board.formats.manifest import SIGNATURE
from ..bundle.signing import load_private_key, sign_with
from .options import JsonOption


def command(
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE...", help="Bundle folders.")],
    key: Annotated[Path, typer.Option(metavar="FILE", envvar="BUILD_ENGINE_SIGNING_KEY", help="The private key.")],
    as_json: JsonOption = False,
) -> None:
    """Sign bundles that are already built."""
    private_key = load_private_key(key)
    codes = []
    for bundle in bundles:
        was_signed = os.path.lexists(bundle / SIGNATURE)
        try:
            sign_with(bundle, private_key)
        except (Error, OSError) as caught:
            codes.append(print_error(error := as_error(caught)))
            if as_json:
                print_json({"path": str(bundle), "signature": None, "error": error.to_json()})
            continue
        if was_signed:
            print_warning(f"replaced the signature that {bundle} had")
        if as_json:
            print_json({"path": str(bundle), "signature": str(bundle / SIGNATURE)})
        else:
            say(f"signed {bundle}")
    raise typer.Exit(worst_exit_code(codes))
