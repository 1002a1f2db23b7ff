import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..board.commands.output import say
from ..init import Wishes, write_recipe
from ..pipeline.context import Options
from ..store.debris import tidy_run
from ..store.journal import Journal
from .options import CacheOption, OfflineOption, VerboseOption
from .progress import listener

_MODEL = "A model's file or folder, FILE.py:FUNCTION, torchvision://NAME, timm://NAME or hf://OWNER/NAME[/FILE]."
_INPUT = "An input that the model leaves open: images=N,3,224,224 or ids=N,128:int64. Repeat it for each."


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL, show_default=False)],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: NAME.yaml.")] = None,
    weights: Annotated[str | None, typer.Option(metavar="FILE", help="Weights that are apart from the model.")] = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", metavar="NAME=SHAPE", help=_INPUT)] = None,
    python: Annotated[str | None, typer.Option(metavar="PATH", help="The interpreter with the framework.")] = None,
    cache: CacheOption = "",
    offline: OfflineOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Write a commented recipe for a model, which is loaded and exported as in a build. Never replaces a file."""
    wishes = Wishes(model, weights, tuple(inputs or ()), python)
    options = Options(cache=cache, offline=offline)
    with tidy_run(options.cache_folder):
        written = write_recipe(wishes, output and output.expanduser(), options, Journal(listener(verbose)))
    say(f"wrote {written}; build it with: build-engine {shlex.quote(str(written))}")
