from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..board.base.errors import UsageError, worst_exit_code
from ..board.commands.output import print_error, print_json, print_warning, say
from ..board.commands.summary import print_bundle, print_kit
from ..pipeline.matrix import build_matrix
from ..pipeline.report import Report
from ..stages.context import Options
from .options import CacheOption, ForceOption, HostsOption, JsonOption, OfflineOption, VerboseOption
from .progress import describe, listener


def build_command(
    recipes: Annotated[list[Path], typer.Argument(metavar="RECIPE...", show_default=False)],
    target: Annotated[
        list[str] | None, typer.Option(metavar="T", help="A preset or a target file, in place of the recipe's.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Bundles go to DIR/NAME/TARGET.")] = Path("artifacts"),
    cache: CacheOption = "",
    offline: OfflineOption = False,
    force: ForceOption = False,
    sign: Annotated[
        Path | None, typer.Option(metavar="KEY", envvar="BUILD_ENGINE_SIGNING_KEY", help="Sign with this private key.")
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Time variants on the target and keep the fastest.")] = False,
    hosts: HostsOption = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", min=1, help="Jobs at once, memory allowing. Default: one per core."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be built, and why.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build the engines on the workers of this Dask scheduler.")
    ] = None,
    html: Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Write an HTML report.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a JUnit report.")] = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Fail what is worse than these bundles.")
    ] = None,
    verbose: VerboseOption = False,
    json: JsonOption = False,
) -> None:
    """Build, verify and publish a bundle for each target of each recipe."""
    if wants_reports := any((html, junit, summary, baseline)):
        if dry_run:
            raise UsageError("a dry run builds nothing to report on", fix="drop --dry-run, or the report options")
        from .. import reporting

        reporting.check_request(html=html, junit=junit, summary=summary, baseline=baseline)
    options = Options(tuple(target or ()), out, cache, offline, force, sign, hosts, tune, dry_run, scheduler)
    codes = []
    results = []
    for report in build_matrix(recipes, options, partial(listener, verbose, shown=set()), jobs):
        codes.append(report.exit_code)
        results.append(report.model_dump())
        if json:
            print_json(report.model_dump())
        else:
            _print_report(report, dry_run)
        for error in report.errors:
            print_error(error)
    if wants_reports:
        overview = reporting.write_reports(
            results, html=html, junit=junit, summary=summary, baseline=baseline, cache=options.cache_folder
        )
        for text in overview.undecided_against_baseline:
            print_warning(text)
        for regression in overview.errors_against_baseline:
            print_error(regression)
            codes.append(regression.exit_code)
    raise typer.Exit(worst_exit_code(codes))


def _print_report(report: Report, dry_run: bool) -> None:
    for step in report.stages:
        if step.outcome == "pending":
            say(describe(step))
    for outcome in report.targets:
        if dry_run and not outcome.error:
            say(f"up to date: {outcome.bundle}" if outcome.bundle else f"would build: {report.name}/{outcome.target}")
        elif outcome.bundle:
            print_bundle(outcome.bundle)
        elif outcome.kit:
            print_kit(outcome.kit)
