from typing import Annotated

import typer

from ..board import targets
from ..board.commands.output import print_json, print_table, say
from ..sites.doctor import examine
from .options import HostsOption, JsonOption


def command(
    target: Annotated[str, typer.Option(metavar="T", help="The target that plugins would be compiled for.")] = "rtx",
    hosts: HostsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what this machine has for building engines and plugins, what it lacks, and how to get that."""
    found = examine(targets.with_installed_version(targets.resolve(target)), hosts)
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
