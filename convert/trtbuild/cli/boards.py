"""Commands about the machines that build and run engines."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..board.base.check import FAIL
from ..board.base.child import Progress
from ..board.base.errors import Error, UsageError
from ..board.commands import check as shared
from ..board.commands.output import print_json, print_table, say
from ..board.formats.manifest import bundle_of
from ..board.job.admission import Policy
from ..board.job.recording import Checked
from ..board.targets import lookup
from ..executors.bundles import check, deploy, roll_back
from ..executors.doctor import examine
from ..executors.hosts import read_hosts
from ..pipeline.evaluate import make_up_for_build
from ..stages.context import Options
from ..store.journal import Journal
from .options import HostsOption, JsonOption, VerboseOption
from .progress import listener
from .shared import for_typer


def _here_or_on_its_board(
    *,
    hosts: HostsOption = None,
    data: Annotated[
        Path | None, typer.Option(metavar="D", help="The recipe's labelled data, if the build scored no engine on it.")
    ] = None,
    **options: Any,
) -> None:
    """Run bundles on a GPU, here or on their board, and compare their answers with their references."""
    boards = read_hosts(hosts)

    def run(path: str, strict: bool, progress: Progress, is_recorded: bool, samples: str | None) -> Checked:
        checked = check(boards, path, strict, progress, is_recorded, samples)
        folder = bundle_of(path)
        if not (folder and checked.ran and (is_recorded or data)) or checked.found.verdict == FAIL:
            return checked
        afresh = Options(hosts=hosts, force=True)  # what may be signed does not come from a cache
        scored = make_up_for_build(folder, data and data.expanduser(), afresh, Journal(listener(options["verbose"])))
        return checked._replace(found=checked.found._replace(checks=(*checked.found.checks, *scored)))

    shared.command(**options, check=run)


check_command = for_typer(shared.command, _here_or_on_its_board)


def deploy_command(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="With --rollback and --target, a name will do.")],
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the release before the current.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="An entry of the hosts file. Default: the bundle's target.")
    ] = None,
    key: Annotated[str | None, typer.Option(metavar="PUB", help="Demand a signature by this public key.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Refuse a bundle with a skipped check.")] = False,
    allow_untrained: Annotated[bool, typer.Option("--allow-untrained", help="Accept seeded weights.")] = False,
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Accept an engine whose answers cannot be compared.")
    ] = False,
    samples: Annotated[
        str | None, typer.Option(metavar="PATH", help="The samples file, if it is not beside the bundle.")
    ] = None,
    hosts: HostsOption = None,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Verify a bundle, copy it to its board, load and check it there, and only then make it the current one."""
    policy = Policy(strict, allow_untrained, allow_unchecked)
    journal = Journal(listener(verbose))
    try:
        if rollback and key is not None:
            raise UsageError("a signature is checked when a bundle is deployed", fix="drop --key for --rollback")
        if rollback and samples is not None:
            raise UsageError("going back sends nothing to the board", fix="drop --samples for --rollback")
        with journal.step("deploy"):
            if rollback:
                state = roll_back(bundle, read_hosts(hosts), target, policy, journal.listener.progress)
            else:
                state = deploy(bundle, read_hosts(hosts), target, policy, key, samples, journal.listener.progress)
    except Error as error:
        if as_json:
            print_json({"bundle": bundle, "error": error.to_json()})
        raise
    if as_json:
        print_json({"bundle": bundle, "error": None, **state})
    else:
        verb = "is now" if state["changed"] else "already is"
        say(f"{state['host']}:{state['current']} {verb} release {state['release']}")


def doctor_command(
    target: Annotated[str, typer.Option(metavar="T", help="The target that plugins would be compiled for.")] = "rtx",
    hosts: HostsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what this machine has for building engines and plugins, what it lacks, and how to get that."""
    found = examine(lookup.with_installed_version(lookup.resolve(target)), hosts)
    if as_json:
        print_json({purpose: [tool._asdict() for tool in tools] for purpose, tools in found.items()})
        return
    for purpose, tools in found.items():
        say(f"for {purpose}:")
        rows = [
            ("missing", tool.name, f"{tool.problem}; {tool.fix}")
            if tool.problem
            else ("ok", tool.name, f"{tool.version} {tool.path}".strip())
            for tool in tools
        ]
        print_table(rows, "  ")
