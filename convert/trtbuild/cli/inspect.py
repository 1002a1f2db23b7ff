import json
from typing import Annotated

import typer

from ..board.base.errors import Error, UnavailableError, UsageError, worst_exit_code
from ..board.formats import plan
from .output import JsonOption, print_error, print_json, print_table, say


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or bundles.")],
    extract: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the plain plan inside a wrapper to this new file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say what a file or a bundle is. Needs no GPU and no TensorRT."""
    if extract is not None and len(paths) > 1:
        raise UsageError("--extract takes one input", fix="run it once for each file")
    codes = []
    for path in paths:
        try:
            found = plan.inspect(path)
            codes.append(0 if found.is_readable else UnavailableError.exit_code)
        except Error as error:
            print_error(error)
            codes.append(error.exit_code)
            if as_json:
                print_json({**plan.Inspection(path, "unknown", error.message).to_json(), "error": error.to_json()})
            continue
        if as_json:
            print_json(found.to_json())
        else:
            _print(found)
        if extract is not None:
            plan.extract(found, extract)
            say(f"wrote the plain plan to {extract}", err=True)
    raise typer.Exit(worst_exit_code(codes))


def _print(found: plan.Inspection) -> None:
    say(f"{found.path}: {found.description}")
    rows = [("kind", found.kind)]
    if found.header:
        gpus = found.compute_capabilities
        declared = "unknown" if found.declared_size is None else f"{found.declared_size:,}"
        rows += [
            ("version", found.version or "unknown"),
            ("gpu", "unknown" if gpus is None else ", ".join(gpus) or "none, so it loads nowhere"),
            ("platform", found.platform or "unknown"),
            ("size", f"{found.size:,} bytes, declared {declared}"),
        ]
    if found.wrapper:
        rows.append(("wrapper", f"{found.wrapper}, {found.offset:,} bytes before the plan"))
    if found.metadata is not None:
        rows.append(("metadata", json.dumps(found.metadata)))
    rows += [("problem", f"{check.id}: {check.detail}") for check in found.problems]
    rows += [("fix", fix) for fix in dict.fromkeys([*(check.fix for check in found.problems), found.fix]) if fix]
    print_table(rows, "  ")
