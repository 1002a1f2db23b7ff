from typing import Annotated

import typer

from ..board import targets
from ..board.base.check import from_error
from ..board.base.errors import UsageError, worst_exit_code
from ..board.base.files import write_whole
from ..board.verify import Verification, verify
from ..board.verify.junit import check_destination, junit_report
from .output import JsonOption, print_error, print_json, print_table, say


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Engine files or bundles.")],
    target: Annotated[list[str] | None, typer.Option(metavar="T", help="A preset or a target file.")] = None,
    tensorrt: Annotated[str | None, typer.Option(metavar="V", help="The target's TensorRT, such as 8.6.13.3.")] = None,
    compute_capability: Annotated[
        list[str] | None, typer.Option(metavar="C", help="The target's GPU, such as 8.7. May be repeated.")
    ] = None,
    key: Annotated[str | None, typer.Option(metavar="PUB", help="Demand a signature by this public key.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 if any check was skipped.")] = False,
    allow_untrained: Annotated[bool, typer.Option("--allow-untrained", help="Accept seeded weights.")] = False,
    load: Annotated[bool, typer.Option("--load", help="If all else passes, load it in a child process.")] = False,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write a JUnit report.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that engines or bundles are whole and will load on a target. Needs no GPU and no TensorRT."""
    if target and len(target) > 1:  # letting the last one win would pass a file that fails on the others
        raise UsageError("--target can be given only once", fix="run verify once for each target")
    chosen = targets.choose(target[0] if target else None, tensorrt, compute_capability)
    if junit is not None:
        check_destination(junit)
    results, codes = [], []
    for path in paths:
        try:
            result = verify(path, chosen, allow_untrained=allow_untrained, strict=strict, key=key, load=load)
            error = result.error()
        except UsageError as caught:
            result, error = Verification(path, chosen, (from_error("input", caught),), strict), caught
        if as_json:
            print_json(result.to_json())
        elif not isinstance(error, UsageError):
            say(f"{path}: {result.verdict} ({result.scope})")
            print_table([(check.status, check.id, check.detail) for check in result.checks], "  ")
        if error:
            print_error(error)
        results.append(result)
        codes.append(error.exit_code if error else 0)
    if junit is not None:
        with write_whole(junit, replace=True) as file:
            file.write(junit_report(results))
    raise typer.Exit(worst_exit_code(codes))
