from typing import Annotated

import typer

from ..board.base.check import from_error
from ..board.base.errors import Error, worst_exit_code
from ..board.job.gpu_checks.later import to_json
from ..board.verify import Verification
from ..sites.bundles import check
from ..sites.file import read_hosts
from ..store.journal import Journal
from .options import HostsOption
from .output import JsonOption, print_error, print_json, print_table, say
from .progress import listener


def command(
    bundles: Annotated[list[str], typer.Argument(metavar="BUNDLE...", show_default=False)],
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 if any check was skipped.")] = False,
    hosts: HostsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run bundles on a GPU, here or on their board, and compare their answers with their references."""
    boards, journal, codes = read_hosts(hosts), Journal(listener()), []
    for path in bundles:
        try:
            with journal.step("check"):
                found = check(path, boards, strict, journal.listener.progress)
            error = found.error()
        except Error as caught:
            found, error = Verification(path, None, (from_error("gpu-run", caught),)), caught
        if as_json:
            print_json(to_json(found))
        else:
            say(f"{path}: {found.verdict}")
            print_table([(each.status, each.id, each.detail) for each in found.checks], "  ")
        if error:
            print_error(error)
        codes.append(error.exit_code if error else 0)
    raise typer.Exit(worst_exit_code(codes))
