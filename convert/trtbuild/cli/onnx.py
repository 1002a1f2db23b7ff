from pathlib import Path
from typing import Annotated

import typer

from ..board.commands.output import say
from ..pipeline.build import write_onnx
from ..pipeline.context import Context, Options
from ..recipe.load import load_recipe
from ..store.debris import tidy_run
from ..store.journal import Journal
from .options import CacheOption, ForceOption, OfflineOption, VerboseOption
from .progress import listener


def command(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")],
    cache: CacheOption = "",
    offline: OfflineOption = False,
    force: ForceOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Stop after conversion and its checks, and write the ONNX model that TensorRT would get."""
    options = Options(cache=cache, offline=offline, force=force)
    context = Context(load_recipe(recipe), options, Journal(listener(verbose)))
    with tidy_run(options.cache_folder):
        write_onnx(context, output.expanduser())
    say(f"done: {output}")
