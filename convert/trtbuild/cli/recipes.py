"""Commands that write a recipe, or do a part of its build."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..board.base.errors import Error, UsageError, worst_exit_code
from ..board.commands.output import print_error, print_json, print_table, say
from ..board.targets.lookup import with_installed_version
from ..init import Wishes, write_recipe
from ..pipeline.build import write_onnx
from ..pipeline.destinations import chosen_targets
from ..recipe.json_schema import json_schema
from ..recipe.load import load_recipe
from ..recipe.topics import Topics
from ..stages.context import Context, Options
from ..stages.plugins.step import write_plugins
from ..store.debris import tidy_run
from ..store.journal import Journal
from .options import CacheOption, ForceOption, JsonOption, OfflineOption, ToleranceOption, TopicOption, VerboseOption
from .progress import listener

_MODEL = "A model's file or folder, FILE.py:FUNCTION, torchvision://NAME, timm://NAME or hf://OWNER/NAME[/FILE]."
_SAMPLES = "Pictures or a ROS bag on which to try heads and picture settings. The recipe's checks use them too."
_INPUT = "An input that the model leaves open: images=N,3,224,224 or ids=N,128:int64. Repeat it for each."


def init_command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL, show_default=False)],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: NAME.yaml.")] = None,
    weights: Annotated[str | None, typer.Option(metavar="FILE", help="Weights that are apart from the model.")] = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", metavar="NAME=SHAPE", help=_INPUT)] = None,
    python: Annotated[str | None, typer.Option(metavar="PATH", help="The interpreter with the framework.")] = None,
    samples: Annotated[str | None, typer.Option(metavar="PATH", help=_SAMPLES)] = None,
    topic: TopicOption = None,
    tolerance_ms: ToleranceOption = None,
    cache: CacheOption = "",
    offline: OfflineOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Write a commented recipe for a model, which is loaded and exported as in a build. Never replaces a file."""
    wishes = Wishes(
        model, weights, tuple(inputs or ()), python, samples, Topics.from_options(topic or (), tolerance_ms)
    )
    options = Options(cache=cache, offline=offline)
    with tidy_run(options.cache_folder):
        written = write_recipe(wishes, output and output.expanduser(), options, Journal(listener(verbose)))
    say(f"wrote {written}; build it with: build-engine {shlex.quote(str(written))}")


def onnx_command(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")],
    cache: CacheOption = "",
    offline: OfflineOption = False,
    force: ForceOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Stop after conversion and its checks, and write the ONNX model as it is before it is fitted to a target."""
    options = Options(cache=cache, offline=offline, force=force)
    context = Context(load_recipe(recipe), options, Journal(listener(verbose)))
    with tidy_run(options.cache_folder):
        write_onnx(context, output.expanduser())
    say(f"done: {output}")


def plugins_command(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", show_default=False)],
    target: Annotated[list[str] | None, typer.Option(metavar="T", help="In place of the recipe's targets.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Libraries go to DIR/NAME/TARGET-plugins.")] = Path(
        "artifacts"
    ),
    cache: CacheOption = "",
    offline: OfflineOption = False,
    force: ForceOption = False,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compile and audit a recipe's plugin libraries on this machine, and build no engine."""
    options = Options(tuple(target or ()), out, cache, offline, force)
    context = Context(load_recipe(recipe), options, Journal(listener(verbose)))
    variants = [(chosen, context.loaded.as_for(entry)) for chosen, entry in chosen_targets(context)]
    variants = [(chosen, loaded) for chosen, loaded in variants if loaded.recipe.plugins_for(chosen)]
    if not variants:
        raise UsageError(f"{recipe} has no `plugins`", fix="add `plugins: [{source: FOLDER}]`")
    results = []
    for chosen, loaded in variants:
        folder = out.expanduser() / context.recipe.name / f"{chosen.name}-plugins"
        plugins = []
        error = None
        try:
            with tidy_run(options.cache_folder):
                own = Context(loaded, options, context.journal)
                plugins = write_plugins(own, with_installed_version(chosen), folder)
        except Error as caught:
            print_error(error := caught)
        results.append((chosen.name, [plugin._asdict() for plugin in plugins], error))
        for plugin in [] if as_json else plugins:
            say(f"{plugin.path}: {plugin.record['build_type'] or 'prebuilt'}, for {chosen.name}")
            print_table([(check["status"], check["id"], check["actual"]) for check in plugin.checks], "  ")
    code = worst_exit_code([error.exit_code for _, _, error in results if error])
    if as_json:
        rows = [{"target": name, "plugins": found, "error": e and e.to_json()} for name, found, e in results]
        print_json({"recipe": str(recipe), "exit_code": code, "targets": rows})
    raise typer.Exit(code)


def schema_command() -> None:
    """Print the JSON Schema of recipes, for editors."""
    print(json.dumps(json_schema(), indent=2))
