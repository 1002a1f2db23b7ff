from pathlib import Path
from typing import Annotated

import typer

from ..board.commands.output import print_warning, say
from ..bundle.consumers import Consumer, package


def command(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", show_default=False)],
    consumer: Annotated[Consumer, typer.Option("--for", case_sensitive=False, help="What is to load the engine.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The package goes to DIR/NAME.")],
    key: Annotated[str | None, typer.Option(metavar="PUB", help="Demand a signature by this public key.")] = None,
    allow_untrained: Annotated[bool, typer.Option("--allow-untrained", help="Accept seeded weights.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier package, and any edits to it.")] = False,
) -> None:
    """Copy a verified bundle into a DeepStream setup or a Triton model repository."""
    made = package(bundle, consumer, out, key=key, allow_untrained=allow_untrained, force=force)
    for text in made.setup.warnings:
        print_warning(text)
    say(f"done: {made.folder / made.setup.config}")
    for text in made.setup.notes:
        say(f"  {text}")
