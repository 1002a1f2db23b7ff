from pathlib import Path
from typing import Annotated

import typer

from ..board.errors import worst_exit_code
from ..pipeline.build import Report, build
from ..pipeline.cache import default_folder
from ..pipeline.context import Options
from ..pipeline.journal import Journal
from .options import CacheOption, ForceOption, HostsOption, OfflineOption, OutOption
from .output import JsonOption, print_error, print_json, say
from .progress import listener, print_steps


def command(
    recipes: Annotated[list[Path], typer.Argument(metavar="RECIPE...", show_default=False)],
    target: Annotated[
        list[str] | None, typer.Option(metavar="T", help="A preset or a target file, in place of the recipe's.")
    ] = None,
    out: OutOption = Path("artifacts"),
    cache: CacheOption = None,
    offline: OfflineOption = False,
    force: ForceOption = False,
    sign: Annotated[
        Path | None, typer.Option(metavar="KEY", envvar="BUILD_ENGINE_SIGNING_KEY", help="Sign with this private key.")
    ] = None,
    hosts: HostsOption = None,
    json: JsonOption = False,
) -> None:
    """Build, verify and publish a bundle for each target of each recipe."""
    if sign:
        from ..bundle.signing import load_private_key

        load_private_key(sign)
    options = Options(tuple(target or ()), out, cache or default_folder(), offline, force, sign, hosts)
    codes = []
    for recipe in recipes:
        report = build(recipe, options, Journal(listener()))
        codes.append(report.exit_code)
        if json:
            print_json(report.to_json())
        else:
            _print_report(report)
        for outcome in report.outcomes:
            if outcome.error:
                print_error(outcome.error)
    raise typer.Exit(worst_exit_code(codes))


def _print_report(report: Report) -> None:
    print_steps(report.journal.steps)
    for outcome in report.outcomes:
        if outcome.bundle:
            say(f"done: {outcome.bundle}" + (" (UNTRAINED WEIGHTS)" if report.untrained else ""))
        elif outcome.kit:
            say(f"kit: {outcome.kit} (no engine yet: run `python3 build-engine.pyz build` in it on the board)")
